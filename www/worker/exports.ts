// Makes the files that hold a tensor's values, and tables.
import type { TaskOptions, TensorInfo } from "onnx-tensors";
import { formatCount } from "../../report/format";
import { refusal, type TensorSubject } from "../protocol";
import { boxShape, product, type Box } from "../../report/shapes";
import { csvLines, tensorCsv as csvPieces } from "../../report/csv";
import { holderOf } from "./codes";
import { modelOf } from "./models";
import { readBox } from "./values";

/** A sparse tensor of a few bytes can stand for terabytes of zeros. */
const MOST_VALUES_FROM_SPARSE = 1 << 27;

interface Part {
  subject: TensorSubject;
  box: Box;
}

export const isTooSparse = (info: TensorInfo, shape: readonly number[]) =>
  info.sparse !== null && product(shape) > MOST_VALUES_FROM_SPARSE;

function refuseVastSparse({ subject, box }: Part) {
  if (!isTooSparse(modelOf(subject.model).tensor(subject.id), boxShape(box))) return;
  throw refusal(`Written with its zeros, this would be ${formatCount(product(boxShape(box)))} values.`, "TOO_LARGE");
}

export async function tensorNpy(part: Part, task: TaskOptions): Promise<Blob> {
  refuseVastSparse(part);
  return new Blob([(await readBox(part.subject, part.box, task)).toNpy()]);
}

export async function tensorCsv(part: Part, task: TaskOptions): Promise<Blob> {
  refuseVastSparse(part);
  const { subject, box } = part;
  const { model, info } = await holderOf(subject, task);
  const pieces: Blob[] = [];
  for await (const text of csvPieces(model, info, { ...task, stored: subject.stored, box }))
    pieces.push(new Blob([text]));
  return new Blob(pieces, { type: "text/csv" });
}

/** A line for each record, with these fields. */
export const recordsCsv = (records: object[], fields: string[]) =>
  new Blob([csvLines(records, fields)], { type: "text/csv" });

/** `Response.blob` would report any failure of the stream as "Failed to fetch". */
export async function blobOf(stream: ReadableStream<Uint8Array<ArrayBuffer>>): Promise<Blob> {
  const pieces: Blob[] = [];
  await stream.pipeTo(new WritableStream({ write: (bytes) => void pieces.push(new Blob([bytes])) }));
  return new Blob(pieces);
}
