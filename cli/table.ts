// Rows of text in aligned columns.
import Table from "easy-table";
import { print, printable } from "./terminal";

/** Rows that are aligned together, so that a million of them are never in memory at once. */
const PAGE_ROWS = 10_000;
const LONGEST_CELL = 400;

export interface Column<Row> {
  readonly title: string;
  readonly text: (row: Row) => string;
  readonly isNumeric?: boolean;
}

export const shortened = (text: string): string =>
  text.length > LONGEST_CELL ? `${text.slice(0, LONGEST_CELL)}…` : text;

/** `isNumeric` says which columns are aligned to the right. */
export function aligned(rows: readonly (readonly string[])[], isNumeric?: (column: number) => boolean): string[] {
  const table = new Table();
  for (const cells of rows) {
    // Escaped first, since that changes a cell's width.
    cells.forEach((cell, column) =>
      table.cell(`#${column}`, printable(shortened(cell)), isNumeric?.(column) ? Table.padLeft : undefined),
    );
    table.newRow();
  }
  return table
    .print()
    .split("\n", rows.length)
    .map((line) => line.trimEnd());
}

export async function printTable<Row>(rows: readonly Row[], columns: readonly Column<Row>[]): Promise<void> {
  const titles = columns.map(({ title }) => title);
  for (let start = 0; start < rows.length; start += PAGE_ROWS) {
    const page = rows.slice(start, start + PAGE_ROWS).map((row) => columns.map(({ text }) => text(row)));
    const [heading = "", ...lines] = aligned([titles, ...page], (column) => columns[column]?.isNumeric ?? false);
    if (start === 0) await print(heading, "dim");
    await print(lines);
  }
}

/** Names and values. One without a value is left out. */
export const printFacts = (facts: Record<string, string | false | null | undefined>): Promise<void> =>
  print(aligned(Object.entries(facts).flatMap(([name, value]) => (value ? [[name, value]] : []))));
