const UNIT_MS: Readonly<Record<string, number>> = {
  ns: 1e-6,
  us: 1e-3,
  µs: 1e-3,
  ms: 1,
  s: 1_000,
  m: 60_000,
  h: 3_600_000,
};
const TERM = /(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|ms|s|m|h)/g;

/** A Kubernetes duration such as `90s` or `1h30m`, in milliseconds. Undefined for other text. */
export function durationOf(text: string): number | undefined {
  if (text === '' || text.replace(TERM, '') !== '') return undefined;
  return [...text.matchAll(TERM)].reduce(
    (sum, [, amount, unit = '']) => sum + Number(amount) * (UNIT_MS[unit] ?? 0),
    0,
  );
}
