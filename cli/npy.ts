// One tensor as a stream of `.npy` bytes. The library streams only archives, so this unwraps one of a single file.
import type { Model, TaskOptions, TensorInfo } from "onnx-tensors";
import { product } from "../report/shapes";
import { shapeOfValues } from "../report/values";

const ZIP_HEADER_BYTES = 30;
const NPY_PREAMBLE_BYTES = 10;

/** Where the file lies in an uncompressed archive, once `head` reaches to the end of its own header. */
function extentOf(head: Buffer, count: number): [start: number, end: number] | undefined {
  if (head.length < ZIP_HEADER_BYTES) return undefined;
  // The ZIP header ends in the lengths of the name and the extra field, and the preamble in that of the description.
  const start = ZIP_HEADER_BYTES + head.readUInt16LE(26) + head.readUInt16LE(28);
  const description = start + NPY_PREAMBLE_BYTES;
  if (head.length < description) return undefined;
  const data = description + head.readUInt16LE(description - 2);
  if (head.length < data) return undefined;
  const [, kind, size] = /'descr': '.(.)(\d+)'/.exec(head.toString("latin1", description, data)) ?? [];
  if (!size) throw new Error("The archive holds no .npy file.");
  // A string's size counts code points.
  return [start, data + count * Number(size) * (kind === "U" ? 4 : 1)];
}

export async function* tensorNpy(
  model: Model,
  info: TensorInfo,
  options: TaskOptions & { stored?: boolean },
): AsyncGenerator<Uint8Array> {
  const count = product(shapeOfValues(info, options.stored));
  let [head, left] = [Buffer.alloc(0), undefined as number | undefined];
  for await (const chunk of model.toNpz({ ...options, tensors: [info] })) {
    let bytes: Uint8Array = chunk;
    if (left === undefined) {
      const extent = extentOf((head = Buffer.concat([head, chunk])), count);
      if (!extent) continue;
      [bytes, left] = [head.subarray(extent[0]), extent[1] - extent[0]];
    }
    if (left > 0) yield bytes.subarray(0, left);
    left -= bytes.length;
  }
}
