// To and from the tensors of onnxruntime-web, without depending on it.
import { classOf, refuse, shapeOf } from "../base/arguments.js";
import { concat, viewOf } from "../base/bytes.js";
import { fail, reasonOf } from "../base/errors.js";
import { dtypeOfArray, fromArray, fromRawBytes } from "./build.js";
import { countOf, kindOf, type Values } from "./dtypes.js";
import { canonical, carried, type Raw, valuesIn } from "./raw.js";

/** The arguments of `new ort.Tensor(type, data, dims)`. */
export interface OrtTensorData {
  readonly type:
    | "float32"
    | "float64"
    | "float16"
    | "int64"
    | "int32"
    | "int16"
    | "int8"
    | "int4"
    | "uint64"
    | "uint32"
    | "uint16"
    | "uint8"
    | "uint4"
    | "bool"
    | "string";
  /** For float16, the bits in a Uint16Array; for 4-bit integers, packed bytes. */
  readonly data: Values<ArrayBuffer>;
  readonly dims: readonly number[];
}

/** An onnxruntime tensor, or anything with its three properties. */
export interface OrtTensorLike {
  readonly type: string;
  readonly data: ArrayBufferView | readonly string[];
  readonly dims: readonly number[];
}

const ORT_TYPES: readonly OrtTensorData["type"][] = [
  "float32",
  "float64",
  "float16",
  "int64",
  "int32",
  "int16",
  "int8",
  "int4",
  "uint64",
  "uint32",
  "uint16",
  "uint8",
  "uint4",
  "bool",
  "string",
];

/** @internal */
export function toOrt(raw: Raw): OrtTensorData {
  const type = ORT_TYPES.find((name) => name === raw.kind.name);
  if (!type)
    fail("UNSUPPORTED", `onnxruntime-web has no ${raw.kind.name}. Convert its values to another dtype.`, {
      tensor: raw.name,
    });
  const dims = [...raw.shape];
  if (type !== "float16" && raw.kind.bits >= 8) return { type, data: valuesIn(raw, carried(raw)), dims };
  const bits = concat([canonical(raw)]);
  return { type, data: type === "float16" ? new Uint16Array(bits.buffer) : bits, dims };
}

/** @internal The type and shape, which even a tensor on the GPU has at hand. */
export function describeOrt(tensor: unknown, argument: string): { type: string; dims: readonly number[] } {
  const { type, dims } = Object(tensor) as Partial<OrtTensorLike>;
  if (typeof type !== "string") refuse(argument, "a tensor, or an object with type, data and dims", tensor);
  return { type, dims: shapeOf(dims, `${argument}.dims`) };
}

function cpuData(tensor: OrtTensorLike): unknown {
  try {
    return tensor.data;
  } catch (cause) {
    fail("INVALID_ARGUMENT", `tensor.data cannot be read: ${reasonOf(cause)}`, { cause });
  }
}

/** @internal */
export function fromOrt(tensor: OrtTensorLike): Raw {
  const { type, dims } = describeOrt(tensor, "tensor");
  const [kind, data] = [kindOf(type, "tensor.type"), cpuData(tensor)];
  if (type === "string") return fromArray(data, dims, { dtype: type });
  const arrays = type === "float16" ? ["uint16", "float16"] : kind.bits < 8 ? ["uint8", "int8"] : [kind.carrier];
  if (!arrays.includes(dtypeOfArray(data) ?? "")) {
    const found = classOf(data) ?? typeof data;
    fail("INVALID_ARGUMENT", `tensor.data must be an array of ${arrays.join(" or ")} for ${type}, but is ${found}.`);
  }
  let bytes = viewOf(data, "tensor.data");
  // onnxruntime-web also takes an array of one byte per element, and reads only its start, as packed.
  if (kind.bits < 8 && bytes.length === countOf(dims))
    bytes = bytes.subarray(0, Math.ceil((bytes.length * kind.bits) / 8));
  return fromRawBytes(concat([bytes]), type, dims);
}
