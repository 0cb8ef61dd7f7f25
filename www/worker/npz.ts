// A whole model as a NumPy archive, with an account of how it differs from the model.
import type { TaskOptions, TensorInfo } from "onnx-tensors";
import { hasStoredValues, whyNoRealValues } from "../../report/values";
import { blobOf, isTooSparse } from "./exports";
import { modelOf } from "./models";

const END_RECORD_BYTES = 22;
const ZIP64_END_BYTES = 76;
const ZIP64_LOCATOR = 0x07064b50;
const ENTRY_BYTES = 46;

/** The keys of an archive without a comment, in order, from its central directory (APPNOTE 4.3.12). */
async function keysOf(archive: Blob): Promise<string[]> {
  const view = async (start: number, end?: number) => new DataView(await archive.slice(start, end).arrayBuffer());
  const tail = await view(-END_RECORD_BYTES - 20);
  const end = END_RECORD_BYTES + (tail.getUint32(0, true) === ZIP64_LOCATOR ? ZIP64_END_BYTES : 0);
  const directory = await view(-end - tail.getUint32(tail.byteLength - 10, true), -end);
  const [keys, decoder] = [[] as string[], new TextDecoder()];
  for (let at = 0; at < directory.byteLength;) {
    const [name = 0, extra = 0, comment = 0] = [28, 30, 32].map((field) => directory.getUint16(at + field, true));
    keys.push(decoder.decode(new Uint8Array(directory.buffer, at + ENTRY_BYTES, name - ".npy".length)));
    at += ENTRY_BYTES + name + extra + comment;
  }
  return keys;
}

function omission(info: TensorInfo, stored: boolean) {
  if (!hasStoredValues(info)) return "broken";
  if (isTooSparse(info, info.shape)) return "vast";
  return whyNoRealValues(info) !== undefined && !stored ? "unknown" : undefined;
}

export async function modelNpz({ model: handle, stored }: { model: number; stored: boolean }, task: TaskOptions) {
  const model = modelOf(handle);
  const leftOut = (why: ReturnType<typeof omission>) => model.tensors.filter((info) => omission(info, stored) === why);
  const names = (infos: TensorInfo[]) => infos.map(({ name }) => name);
  const tensors = leftOut(undefined);
  const blob = await blobOf(model.toNpz({ ...task, stored, tensors }));
  // If the browser could not hold it, saving says so.
  const keys = await keysOf(blob).catch(() => names(tensors));
  return {
    blob,
    broken: names(leftOut("broken")),
    vast: names(leftOut("vast")),
    unknown: names(leftOut("unknown")),
    renamed: tensors.flatMap(({ name }, at) => (keys[at] === name ? [] : [`${name} as ${keys[at]}`])),
  };
}
