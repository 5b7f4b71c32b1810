/** Milliseconds since the epoch. Both ends belong to it. */
export interface Span {
  readonly from: number;
  readonly to: number;
}

export interface TimeSpan {
  readonly from: string;
  readonly to: string;
}

export function overlap(a: Span, b: Span): Span[] {
  const [from, to] = [Math.max(a.from, b.from), Math.min(a.to, b.to)];
  return from <= to ? [{ from, to }] : [];
}

/** In order, with those that touch made one. */
export function joined(spans: readonly Span[]): Span[] {
  const result: { from: number; to: number }[] = [];
  for (const { from, to } of spans.toSorted((a, b) => a.from - b.from)) {
    const last = result.at(-1);
    if (last && from <= last.to + 1) last.to = Math.max(last.to, to);
    else result.push({ from, to });
  }
  return result;
}

export function without(span: Span, others: readonly Span[]): Span[] {
  const holes = joined(others);
  const starts = [-Infinity, ...holes.map(({ to }) => to + 1)];
  return starts.flatMap((from, index) => overlap(span, { from, to: (holes[index]?.from ?? Infinity) - 1 }));
}

export function timesOf({ from, to }: Span): TimeSpan {
  return { from: new Date(from).toISOString(), to: new Date(to).toISOString() };
}

const MOST_NAMED = 5;

export function describeSpans(spans: readonly Span[]): string {
  const named = spans.slice(0, MOST_NAMED).map(timesOf);
  const rest = spans.length > MOST_NAMED ? [`and ${spans.length - MOST_NAMED} more spans`] : [];
  return [...named.map(({ from, to }) => (from === to ? from : `${from} to ${to}`)), ...rest].join(', ');
}
