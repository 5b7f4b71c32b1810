import { printable } from '../../util/printable.js';

export type Row = Readonly<Record<string, string | number>>;

// One long cell must not push the rest of every row out of sight.
const WIDEST_PADDING = 64;

/** Aligns rows that arrive in batches. A column only ever widens. */
export class Columns {
  private readonly widths: number[] = [];

  align(rows: readonly (readonly (string | number)[])[]): string[] {
    const texts = rows.map((row) => row.map((cell) => printable(String(cell))));
    for (const row of texts) {
      for (const [index, { length }] of row.entries()) {
        this.widths[index] = Math.max(this.widths[index] ?? 0, Math.min(length, WIDEST_PADDING));
      }
    }
    return texts.map((row) =>
      row
        .map((cell, index) => cell.padEnd(this.widths[index] ?? 0))
        .join('  ')
        .trimEnd(),
    );
  }
}

/** Headed by the rows' keys, without the columns that are empty throughout. */
export function table(rows: readonly Row[]): string[] {
  const keys = filledKeys(rows);
  if (keys.length === 0) return [];
  return new Columns().align([
    keys.map((key) => key.toUpperCase()),
    ...rows.map((row) => keys.map((key) => row[key] ?? '')),
  ]);
}

export function markdownTable(rows: readonly Row[]): string[] {
  const keys = filledKeys(rows);
  const head = keys.map((key) => key.charAt(0).toUpperCase() + key.slice(1));
  const body = rows.map((row) => keys.map((key) => markdownText(String(row[key] ?? ''))));
  const lines = [head, keys.map(() => '---'), ...body].map((row) => `| ${row.join(' | ')} |`);
  // Aligned, one long sentence would pad every row, and changing it would change them all.
  return ['<!-- prettier-ignore -->', ...lines];
}

export function markdownText(text: string): string {
  return text.replace(/[\\`*<|[]|\b_|_\b/g, '\\$&');
}

/** A cell that a spreadsheet would take for a formula gets an apostrophe, also where `;` is the separator. */
export function csvLine(cells: readonly (string | number)[]): string {
  return cells
    .map((cell) => {
      const text = printable(String(cell)).replace(/(^|;)(?=[\s"]*[=+\-@])/g, "$1'");
      return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
    })
    .join(',');
}

export function indented(lines: readonly string[]): string[] {
  return lines.map((line) => `  ${line}`);
}

/** A blank line, a heading and its lines; or nothing, if there are none. */
export function section(heading: string, lines: readonly string[]): string[] {
  return lines.length > 0 ? ['', heading, ...indented(lines)] : [];
}

function filledKeys(rows: readonly Row[]): string[] {
  return Object.keys(rows[0] ?? {}).filter((key) => rows.some((row) => row[key] !== ''));
}
