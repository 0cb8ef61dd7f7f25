// Makes the files that hold a tensor's or a model's values.
import type { TaskOptions, TensorInfo } from "onnx-tensors";
import { formatCount } from "../format";
import type { Box, Failure, TensorSubject } from "../protocol";
import { boxShape, lengthOf, product, range, replaced } from "../shapes";
import { csvBlob, csvLines } from "./csv";
import { modelOf } from "./models";
import { valueTexts } from "./number-text";
import { readBox } from "./values";

const VALUES_PER_BATCH = 1 << 16;
/** A sparse tensor of a few bytes can stand for terabytes of zeros. */
const MOST_VALUES_FROM_SPARSE = 1 << 27;

interface Part {
  subject: TensorSubject;
  box: Box;
}

const isTooSparse = (info: TensorInfo, shape: readonly number[]) =>
  info.sparse !== null && product(shape) > MOST_VALUES_FROM_SPARSE;

function refuseVastSparse({ subject, box }: Part) {
  if (!isTooSparse(modelOf(subject.model).tensor(subject.id), boxShape(box))) return;
  const message = `Written with its zeros, this would be ${formatCount(product(boxShape(box)))} values.`;
  throw Object.assign(new Error(message), { code: "TOO_LARGE" } satisfies Partial<Failure>);
}

export async function tensorNpy(part: Part, task: TaskOptions): Promise<Blob> {
  refuseVastSparse(part);
  return new Blob([(await readBox(part.subject, part.box, task)).toNpy()]);
}

/** Cuts a box, in row-major order, into small ones that hold whole lines. */
function* batches(box: Box, lineLength: number): Generator<Box> {
  const count = product(boxShape(box));
  const axis = box.findIndex((part) => typeof part !== "number" && lengthOf(part) > 1);
  const span = box[axis];
  if (count <= Math.max(VALUES_PER_BATCH, lineLength) || typeof span !== "object") return yield box;
  const step = Math.max(1, Math.floor(VALUES_PER_BATCH / (count / lengthOf(span))));
  for (let start = span[0]; start < span[1]; start += step) {
    yield* batches(replaced(box, axis, [start, Math.min(start + step, span[1])]), lineLength);
  }
}

/** The last axis runs along a line and the others down the file. A vector is one column. */
export async function tensorCsv(part: Part, { signal, onProgress }: TaskOptions): Promise<Blob> {
  refuseVastSparse(part);
  const shape = boxShape(part.box);
  const lineLength = (shape.length > 1 && shape.at(-1)) || 1;
  const pieces: Blob[] = [];
  let done = 0;
  for (const box of batches(part.box, lineLength)) {
    const tensor = await readBox(part.subject, box, { signal });
    const texts = valueTexts(tensor.values(), tensor.dtype);
    const lines = range([0, texts.length / lineLength]).map((line) =>
      texts.slice(line * lineLength, (line + 1) * lineLength),
    );
    pieces.push(new Blob([csvLines(lines, tensor.dtype === "string")]));
    onProgress?.({ done: (done += texts.length), total: product(shape) });
    // A read from memory would never let a cancellation in.
    await new Promise((resolve) => setTimeout(resolve));
  }
  return csvBlob(pieces);
}

export async function modelNpz({ model: handle, stored }: { model: number; stored: boolean }, task: TaskOptions) {
  const model = modelOf(handle);
  const fits = (info: TensorInfo) => !info.problem && !isTooSparse(info, info.shape);
  const stream = model.toNpz({ ...task, stored, tensors: model.tensors.filter(fits) });
  // Response.blob() reports any failure of its stream as "Failed to fetch".
  const pieces: Blob[] = [];
  await stream.pipeTo(
    new WritableStream({ write: (bytes) => void pieces.push(new Blob([bytes as Uint8Array<ArrayBuffer>])) }),
  );
  return { blob: new Blob(pieces), leftOut: model.tensors.filter((info) => !fits(info)).map(({ name }) => name) };
}
