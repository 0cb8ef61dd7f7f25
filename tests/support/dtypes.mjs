// The element types, from the ONNX specification.

const ROWS = [
  ["float32", 32, Float32Array],
  ["uint8", 8, Uint8Array],
  ["int8", 8, Int8Array],
  ["uint16", 16, Uint16Array],
  ["int16", 16, Int16Array],
  ["int32", 32, Int32Array],
  ["int64", 64, BigInt64Array],
  ["string", 0, Array],
  ["bool", 8, Uint8Array],
  ["float16", 16, Float32Array],
  ["float64", 64, Float64Array],
  ["uint32", 32, Uint32Array],
  ["uint64", 64, BigUint64Array],
  ["complex64", 64, Float32Array],
  ["complex128", 128, Float64Array],
  ["bfloat16", 16, Float32Array],
  ["float8e4m3fn", 8, Float32Array],
  ["float8e4m3fnuz", 8, Float32Array],
  ["float8e5m2", 8, Float32Array],
  ["float8e5m2fnuz", 8, Float32Array],
  ["uint4", 4, Uint8Array],
  ["int4", 4, Int8Array],
  ["float4e2m1", 4, Float32Array],
  ["float8e8m0", 8, Float32Array],
  ["uint2", 2, Uint8Array],
  ["int2", 2, Int8Array],
  ["float6e2m3", 6, Float32Array],
  ["float6e3m2", 6, Float32Array],
];

/** By name. `Values` is the class of array that holds its values. */
export const DTYPES = Object.fromEntries(ROWS.map(([name, bits, Values], i) => [name, { id: i + 1, bits, Values }]));
export const REAL_DTYPES = Object.keys(DTYPES).filter((name) => !/string|complex/.test(name));

export const sizeOf = (shape) => shape.reduce((size, length) => size * length, 1);

/** The raw layout of codes of at most 16 bits: one stream of bits, lowest first. */
export function pack(codes, bits) {
  const bytes = new Uint8Array(Math.ceil((codes.length * bits) / 8));
  for (let i = 0; i < codes.length; i++) {
    const [at, shifted] = [(i * bits) >>> 3, (codes[i] & ((1 << bits) - 1)) << ((i * bits) & 7)];
    bytes[at] |= shifted;
    bytes[at + 1] |= shifted >>> 8;
  }
  return bytes;
}

export function float16Value(code) {
  const [sign, exponent, mantissa] = [code >> 15 ? -1 : 1, (code >> 10) & 31, code & 1023];
  if (exponent === 31) return mantissa ? NaN : sign * Infinity;
  return sign * (exponent ? 2 ** (exponent - 15) * (1 + mantissa / 1024) : (2 ** -14 * mantissa) / 1024);
}

export const bfloat16Value = (code) => new Float32Array(Uint32Array.of(code << 16).buffer)[0];
