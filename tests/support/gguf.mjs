// Writes GGUF files, sound or not.
import { createHash } from "node:crypto";
import { fixture } from "./fixtures.mjs";
import { join } from "./protobuf.mjs";

/** For each block type: its id, a block's elements and bytes, and what ggml makes of `blocksOf` it. */
export const BLOCK_TYPES = fixture("gguf").types;
const PLAIN_IDS = { F32: 0, F16: 1, BF16: 30, F8: 43 };

export function blocksOf(type, count = BLOCK_TYPES[type].blocks) {
  const hash = createHash("shake256", { outputLength: count * BLOCK_TYPES[type].bytes });
  return new Uint8Array(hash.update(type).digest());
}

export const u32 = (value) => join(Uint32Array.of(value));
export const u64 = (value) => join(BigUint64Array.of(BigInt(value)));
const string = (text) => join(u64(Buffer.byteLength(text)), Buffer.from(text));

/** A number is a uint32, and an array holds strings. Bytes are a type and a value as they are. */
function valueOf(value) {
  if (typeof value === "number") return join(u32(4), u32(value));
  if (typeof value === "string") return join(u32(8), string(value));
  return Array.isArray(value) ? join(u32(9), u32(8), u64(value.length), value.map(string)) : value;
}

/** Each tensor is a name, a type's name or id, a row-major shape and its data. */
export function gguf(tensors, properties = {}, version = 3) {
  const alignment = properties["general.alignment"] || 32;
  const padded = (bytes) => join(bytes, new Uint8Array((alignment - (bytes.length % alignment)) % alignment));
  const data = tensors.map((tensor) => padded(join(tensor[3])));
  let end = 0;
  const records = tensors.map(([name, type, shape], index) => {
    const [id, offset] = [BLOCK_TYPES[type]?.id ?? PLAIN_IDS[type] ?? type, end];
    end += data[index].length;
    return join(string(name), u32(shape.length), shape.toReversed().map(u64), u32(id), u64(offset));
  });
  const entries = Object.entries(properties).map(([key, value]) => join(string(key), valueOf(value)));
  const header = join(Buffer.from("GGUF"), u32(version), u64(records.length), u64(entries.length), entries, records);
  return join(padded(header), data);
}
