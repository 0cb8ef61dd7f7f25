// Writes CSV that NumPy loads exactly, and in which text from a file cannot become a spreadsheet's formula.
import type { Model, Tensor, TensorInfo } from "onnx-tensors";
import Papa from "papaparse";
import { valueTexts } from "./number-text";
import { boxShape, lengthOf, product, replaced, wholeBox, type Box } from "./shapes";
import { readValues, shapeOfValues, type ValueOptions } from "./values";

const VALUES_PER_BATCH = 1 << 16;
const NEWLINE = "\r\n";
/** Papa's own pattern misses a formula that has a line break in it. */
const FORMULA = /^[=+\-@\t\r\n]/;

/** A table with a heading, and one line for each record. */
export function csvLines(records: object[], fields: string[]): string {
  const lines = records.map((record) => fields.map((field): unknown => Reflect.get(record, field)));
  return Papa.unparse([fields, ...lines], { escapeFormulae: FORMULA }) + NEWLINE;
}

/** Unquoted, NumPy would skip an empty line and take # for a comment. */
const stringCell = (text: string): string =>
  Papa.unparse([[text]], { escapeFormulae: FORMULA, quotes: text === "" || text.includes("#") });

function cells(tensor: Tensor): string[] {
  const { dtype } = tensor;
  if (dtype === "string") return valueTexts(tensor.values(), dtype).map(stringCell);
  if (dtype === "bool") return valueTexts(tensor.values(), "uint8");
  // A narrow float has few digits. With all of them, it loads exactly as any dtype that can hold it.
  return valueTexts(tensor.values(), dtype.includes("float") && dtype !== "float32" ? "float64" : dtype);
}

/** Cuts a box, in row-major order, into small ones. */
function* batches(box: Box): Generator<Box> {
  const count = product(boxShape(box));
  const axis = box.findIndex((part) => typeof part !== "number" && lengthOf(part) > 1);
  const span = box[axis];
  if (count <= VALUES_PER_BATCH || typeof span !== "object") return yield box;
  const step = Math.max(1, Math.floor(VALUES_PER_BATCH / (count / lengthOf(span))));
  for (let start = span[0]; start < span[1]; start += step) {
    yield* batches(replaced(box, axis, [start, Math.min(start + step, span[1])]));
  }
}

/**
 * A tensor's values as pieces of text, each read when it is asked for. The last axis runs along a line and
 * the others down the file; a vector is one column. Progress counts values.
 */
export async function* tensorCsv(model: Model, info: TensorInfo, options: ValueOptions = {}): AsyncGenerator<string> {
  const { stored, signal, onProgress, box = wholeBox(shapeOfValues(info, stored)) } = options;
  const shape = boxShape(box);
  const lineLength = (shape.length > 1 && shape.at(-1)) || 1;
  let done = 0;
  for (const batch of batches(box)) {
    const texts = cells(await readValues(model, info, { stored, signal, box: batch }));
    // A batch is whole lines, or a part of one.
    const lines = [];
    for (let start = 0; start < texts.length; start += lineLength)
      lines.push(texts.slice(start, start + lineLength).join(","));
    done += texts.length;
    if (texts.length > 0) yield lines.join(NEWLINE) + (done % lineLength === 0 ? NEWLINE : ",");
    onProgress?.({ done, total: product(shape) });
    // A read from memory would never let a cancellation in.
    await new Promise((resolve) => setTimeout(resolve));
  }
}
