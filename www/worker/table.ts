// Sorts and searches the table of tensors, which at 50,000 rows would stall the page.
import { recordsCsv } from "./exports";
import { rowsOf } from "./models";
import type { Row } from "./rows";

export type SortKey = "name" | "dtype" | "elements" | "bytes" | "quantization" | "node";

export interface Arrangement {
  model: number;
  search: string;
  key: SortKey;
  descending: boolean;
}

/** Puts layer 2 before layer 10. */
const collator = new Intl.Collator("en", { numeric: true });

function matches(row: Row, words: string[]): boolean {
  const text = [row.name, row.dtype, row.shape, row.quantization, row.node, row.tag].join(" ").toLowerCase();
  return words.every((word) => text.includes(word));
}

function arranged({ model, search, key, descending }: Arrangement) {
  const words = search.toLowerCase().split(/\s+/);
  const found = rowsOf(model).flatMap((row, id) => (matches(row, words) ? [{ row, id }] : []));
  return found.sort(({ row: { [key]: a } }, { row: { [key]: b } }) => {
    const order = typeof a === "number" && typeof b === "number" ? a - b : collator.compare(String(a), String(b));
    return descending ? -order : order;
  });
}

/** The ids of the rows to show, in order. */
export const arrange = (arrangement: Arrangement) => Uint32Array.from(arranged(arrangement), ({ id }) => id);

export function tableCsv(arrangement: Arrangement): Blob {
  const fields = ["name", "dtype", "shape", "elements", "bytes", "quantization", "node"] as const;
  return recordsCsv([[...fields], ...arranged(arrangement).map(({ row }) => fields.map((field) => row[field]))]);
}
