// Writes safetensors files, without checking that they make sense.
import { join } from "./protobuf.mjs";

/** The format's name for each of its dtypes. */
export const SAFETENSORS_DTYPES = {
  bool: "BOOL",
  uint8: "U8",
  int8: "I8",
  uint16: "U16",
  int16: "I16",
  uint32: "U32",
  int32: "I32",
  uint64: "U64",
  int64: "I64",
  float16: "F16",
  bfloat16: "BF16",
  float32: "F32",
  float64: "F64",
  complex64: "C64",
  float8e4m3fn: "F8_E4M3",
  float8e4m3fnuz: "F8_E4M3FNUZ",
  float8e5m2: "F8_E5M2",
  float8e5m2fnuz: "F8_E5M2FNUZ",
  float8e8m0: "F8_E8M0",
  float6e2m3: "F6_E2M3",
  float6e3m2: "F6_E3M2",
  float4e2m1: "F4",
};

/** A header, as an object, text or bytes, with its length before it and the data after it. */
export function framed(header, ...data) {
  const text = join(header.constructor === Object ? JSON.stringify(header) : header);
  return join(BigUint64Array.of(BigInt(text.length)), text, data);
}

/** Each tensor is a name, a dtype such as "F32", a shape and a typed array. */
export function safetensors(tensors, metadata) {
  let end = 0;
  const members = tensors.map(([name, dtype, shape, data]) => [
    name,
    { dtype, shape, data_offsets: [end, (end += data.byteLength)] },
  ]);
  return framed(
    { __metadata__: metadata, ...Object.fromEntries(members) },
    tensors.map((tensor) => tensor[3]),
  );
}

export const INDEX = "model.safetensors.index.json";

/** The files of a checkpoint, by name: a shard for each list of tensors, and the index, which is sorted by name. */
export function sharded(...lists) {
  const shards = lists.map((tensors, i) => [`model-0000${i + 1}-of-0000${lists.length}.safetensors`, tensors]);
  const places = shards.flatMap(([location, tensors]) => tensors.map(([name]) => [name, location]));
  const size = lists.flat().reduce((total, tensor) => total + tensor[3].byteLength, 0);
  const index = { metadata: { total_size: size }, weight_map: Object.fromEntries(places.sort()) };
  return {
    [INDEX]: join(JSON.stringify(index, null, 2)),
    ...Object.fromEntries(shards.map(([location, tensors]) => [location, safetensors(tensors, { format: "pt" })])),
  };
}

const weight = ["layer.weight", "F32", [2, 2], Float32Array.of(1, -2, 3, NaN)];

/** Small valid files of each kind, for fuzzers to start from. */
export const SAFETENSORS_SEEDS = [
  safetensors([]),
  safetensors([weight, ["0", "I64", [], BigInt64Array.of(-1n)], ['"\\é', "BF16", [0, 3], join()]], { format: "pt" }),
  safetensors([
    ["layer.qweight", "I32", [1, 2], Int32Array.of(7, -7)],
    ["layer.qzeros", "I32", [1], Int32Array.of(1)],
    ["layer.scales", "F16", [2], Uint16Array.of(0x3c00, 0x4000)],
  ]),
  safetensors(["F4", "F6_E2M3", "F8_E4M3"].map((dtype, i) => [dtype, dtype, [4], new Uint8Array(2 + i).fill(0x35)])),
  ...Object.values(sharded([weight], [["layer.bias", "F64", [1], Float64Array.of(1e300)]])),
];
