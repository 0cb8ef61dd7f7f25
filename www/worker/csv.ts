// Writes CSV in which text from a file cannot become a spreadsheet's formula.
import Papa from "papaparse";

/** Papa's own pattern misses a formula that has a line break in it. */
const FORMULA = /^[=+\-@\t\r\n]/;

/** Without `guard`, for numbers that are already text, a leading minus sign is left alone. */
export function csvLines(records: unknown[][], guard = true): string {
  return records.length > 0 ? `${Papa.unparse(records, { escapeFormulae: guard && FORMULA })}\r\n` : "";
}

export const csvBlob = (parts: BlobPart[]) => new Blob(parts, { type: "text/csv" });

export const recordsCsv = (records: unknown[][]) => csvBlob([csvLines(records)]);
