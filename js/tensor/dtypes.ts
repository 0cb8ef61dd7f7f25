import { refuse } from "../base/arguments.js";
import { DTYPES } from "../engine/generated.js";

/** An element type of ONNX. */
export type DType =
  | "float32"
  | "float64"
  | "float16"
  | "bfloat16"
  | "float8e4m3fn"
  | "float8e4m3fnuz"
  | "float8e5m2"
  | "float8e5m2fnuz"
  | "float8e8m0"
  | "float6e2m3"
  | "float6e3m2"
  | "float4e2m1"
  | "int64"
  | "int32"
  | "int16"
  | "int8"
  | "int4"
  | "int2"
  | "uint64"
  | "uint32"
  | "uint16"
  | "uint8"
  | "uint4"
  | "uint2"
  | "bool"
  | "complex64"
  | "complex128"
  | "string";

/**
 * Stored values, exactly, one entry per element, in the narrowest standard array: Float32Array for
 * floats of 16 bits or fewer, (U)Int8Array for 4- and 2-bit integers, Uint8Array of 0 and 1 for bool,
 * Big(U)Int64Array for 64-bit integers, and interleaved real and imaginary parts for complex.
 */
export type Values<Memory extends ArrayBufferLike = ArrayBufferLike> =
  | Float32Array<Memory>
  | Float64Array<Memory>
  | Int8Array<Memory>
  | Int16Array<Memory>
  | Int32Array<Memory>
  | BigInt64Array<Memory>
  | Uint8Array<Memory>
  | Uint16Array<Memory>
  | Uint32Array<Memory>
  | BigUint64Array<Memory>
  | string[];

/** @internal */
export type Numbers = Exclude<Values<ArrayBuffer>, string[]>;

interface ArrayClass {
  new (buffer: ArrayBuffer): Numbers;
  readonly name: string;
  readonly BYTES_PER_ELEMENT: number;
}

/** @internal The dtypes that have an array of their own. */
export const ARRAYS: Partial<Record<DType, ArrayClass>> = {
  float32: Float32Array,
  float64: Float64Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
};

/** @internal What the core knows of a dtype. */
export interface Kind {
  readonly name: DType;
  /** For strings, the width of a handle: the offset and length of an element's text. */
  readonly bits: number;
  /** The dtype of `values()`. */
  readonly carrier: DType;
  /** Whether NumPy has it. */
  readonly isNumpy: boolean;
}

const KINDS = new Map<unknown, Kind>(
  DTYPES.map(([name, bits, carrier, isNumpy]) => [name, { name, bits, carrier, isNumpy }]),
);

/** @internal */
export function kindOf(dtype: unknown, argument = "dtype"): Kind {
  return KINDS.get(dtype) ?? refuse(argument, 'an ONNX dtype such as "float32"', dtype, "INVALID_DTYPE");
}

/** @internal The array class of `values()`. Strings have their handles in a BigUint64Array. */
export function carrierOf(kind: Kind): ArrayClass {
  return ARRAYS[kind.carrier] ?? BigUint64Array;
}

/** @internal The bytes of one element in `values()`. */
export function carriedWidth(kind: Kind): number {
  return Math.max(kind.bits / 8, carrierOf(kind).BYTES_PER_ELEMENT);
}

/** @internal */
export function countOf(shape: readonly number[]): number {
  let count = 1;
  // A loop, since the methods of a frozen array are slow.
  for (let axis = 0; axis < shape.length; axis++) count = shape[axis] === 0 ? 0 : count * (shape[axis] as number);
  return count;
}
