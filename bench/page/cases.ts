// What is decoded, each beside a tight JavaScript loop that does the same job. The loop is both a
// peer and the source of the expected values.
import type { Slice } from "onnx-tensors";
import {
  filled,
  modelFile,
  node,
  random,
  randomBytes,
  randomScales,
  randomWeights,
  rawTensor,
  type TYPES,
} from "./files.js";

export const SIDE = 4096;
export const SIZE = SIDE * SIDE;

export interface Case {
  /** Its tensor "w" is what is read. */
  readonly file: Uint8Array;
  readonly slice?: Slice;
  readonly size?: number;
  /** Decodes the bytes of "w". */
  readonly loop: (bytes: Uint8Array, out: Float32Array) => void;
  /** The bytes for `loop`, where they are not the `raw_data` of the file's first initializer. */
  readonly bytes?: Uint8Array;
  /** A graph that makes onnxruntime do the same, where it is not `file` itself; null if none can. */
  readonly ort?: Uint8Array | null;
  /** Whether the job is only copying. */
  readonly copies?: boolean;
}

export const viewOf = (bytes: Uint8Array): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
export const signedOf = (bytes: Uint8Array): Int8Array => new Int8Array(bytes.buffer, bytes.byteOffset, bytes.length);

export function castFile(type: keyof typeof TYPES, data: ArrayBufferView): Uint8Array {
  return modelFile([rawTensor("w", type, [SIDE, SIDE], data)], [node("Cast", ["w"], { to: 1 })]);
}

/** The value of every code of a small float. Those above the largest finite one are never drawn. */
export function floatTable(exponentBits: number, mantissaBits: number, bias: number): Float32Array {
  const half = 1 << (exponentBits + mantissaBits);
  return Float32Array.from({ length: 2 * half }, (_, code) => {
    const [exponent, fraction] = [(code % half) >> mantissaBits, (code % (1 << mantissaBits)) / 2 ** mantissaBits];
    return (
      (code < half ? 1 : -1) * (exponent > 0 ? (1 + fraction) * 2 ** (exponent - bias) : fraction * 2 ** (1 - bias))
    );
  });
}

export const FLOAT16 = floatTable(5, 10, 15);

/** Weights cut down to float16, subnormal ones among them. */
export function float16Codes(length: number): Uint16Array {
  const bits = new Uint32Array(randomWeights(length).map((weight) => weight * 2 ** -112).buffer);
  return Uint16Array.from(bits, (word) => ((word >>> 16) & 0x8000) | ((word >>> 13) & 0x7fff));
}

export function int8PerAxis(
  rows: number,
  columns: number,
  axis: 0 | 1,
): Case & { scales: Float32Array; zeros: Int8Array } {
  const length = axis === 0 ? rows : columns;
  const [scales, zeros] = [randomScales(length), signedOf(randomBytes(length))];
  const tensors = [
    rawTensor("w", "int8", [rows, columns], randomBytes(rows * columns)),
    rawTensor("s", "float32", [length], scales),
    rawTensor("z", "int8", [length], zeros),
  ];
  const byRow = (bytes: Uint8Array, out: Float32Array): void => {
    const codes = signedOf(bytes);
    for (let row = 0, i = 0; row < rows; row++) {
      const scale = scales[row];
      const zero = zeros[row];
      for (const end = i + columns; i < end; i++) out[i] = (codes[i] - zero) * scale;
    }
  };
  const byColumn = (bytes: Uint8Array, out: Float32Array): void => {
    const [codes, offsets, factors, width] = [signedOf(bytes), zeros, scales, columns | 0];
    for (let row = 0, i = 0; row < rows; row++) {
      for (let column = 0; column < width; column++, i++) out[i] = (codes[i] - offsets[column]) * factors[column];
    }
  };
  const file = modelFile(tensors, [node("DequantizeLinear", ["w", "s", "z"], { axis })]);
  return { file, size: rows * columns, loop: axis === 0 ? byRow : byColumn, scales, zeros };
}

/** 4 bits in blocks of 32, with packed zero points. */
export function matMulNBits(columns: number): Case {
  const blocks = Math.ceil(columns / 32);
  const [codes, scales, zeros] = [
    randomBytes(SIDE * blocks * 16),
    randomScales(SIDE * blocks),
    randomBytes((SIDE * blocks) / 2),
  ];
  const scale = rawTensor("s", "float32", [SIDE, blocks], scales);
  const packed = [
    rawTensor("w", "uint8", [SIDE, blocks, 16], codes),
    scale,
    rawTensor("z", "uint8", [SIDE, blocks / 2], zeros),
  ];
  const unpacked = [
    rawTensor("w", "uint4", [SIDE, 32 * blocks], codes),
    scale,
    rawTensor("z", "uint4", [SIDE, blocks], zeros),
  ];
  return {
    file: modelFile(packed, [
      node("MatMulNBits", ["x", "w", "s", "z"], { N: SIDE, K: columns, bits: 4, block_size: 32 }, "com.microsoft"),
    ]),
    ort: modelFile(unpacked, [node("DequantizeLinear", ["w", "s", "z"], { axis: 1, block_size: 32 })]),
    size: SIDE * columns,
    loop(bytes, out) {
      for (let row = 0, block = 0, i = 0; row < SIDE; row++) {
        for (const rowEnd = i + columns; i < rowEnd; block++) {
          const scale = scales[block];
          const zero = (zeros[block >> 1] >> (4 * (block & 1))) & 15;
          for (let from = 16 * block, end = Math.min(i + 32, rowEnd); i < end; from++) {
            out[i++] = ((bytes[from] & 15) - zero) * scale;
            out[i++] = ((bytes[from] >> 4) - zero) * scale;
          }
        }
      }
    },
  };
}

const NF4 = Float32Array.of(
  -1,
  -0.6961928,
  -0.52507305,
  -0.3949175,
  -0.28444138,
  -0.18477343,
  -0.091050036,
  0,
  0.0795803,
  0.1609302,
  0.2461123,
  0.33791524,
  0.44070983,
  0.562617,
  0.72295684,
  1,
);

export const HEADLINE: Record<string, () => Case> = {
  "float32, unaligned": () => {
    const file = castFile("float32", randomWeights(SIZE));
    return { file, loop: (bytes, out) => new Uint8Array(out.buffer).set(bytes) };
  },
  bfloat16: () => ({
    file: castFile(
      "bfloat16",
      Uint16Array.from(new Uint32Array(randomWeights(SIZE).buffer), (word) => word >>> 16),
    ),
    loop(bytes, out) {
      const [view, words] = [viewOf(bytes), new Int32Array(out.buffer)];
      for (let i = 0; i < SIZE; i++) words[i] = view.getUint16(2 * i, true) << 16;
    },
  }),
  "int8 per axis 0": () => int8PerAxis(SIDE, SIDE, 0),
  "int8 per axis 1": () => int8PerAxis(SIDE, SIDE, 1),
  "MatMulNBits, 4 bits in blocks of 32": () => matMulNBits(SIDE),
  float16: () => ({
    file: castFile("float16", float16Codes(SIZE)),
    loop(bytes, out) {
      const view = viewOf(bytes);
      for (let i = 0; i < SIZE; i++) out[i] = FLOAT16[view.getUint16(2 * i, true)];
    },
  }),
  float8e4m3fn: () => {
    const table = floatTable(4, 3, 7);
    return {
      file: castFile(
        "float8e4m3fn",
        filled(new Uint8Array(SIZE), () => Math.floor(random() * 127) | (random() < 0.5 ? 128 : 0)),
      ),
      loop(bytes, out) {
        for (let i = 0; i < SIZE; i++) out[i] = table[bytes[i]];
      },
    };
  },
  "NF4 in blocks of 64": () => {
    const scales = randomScales(SIZE / 64);
    const tensors = [
      rawTensor("w", "uint8", [SIZE / 2], randomBytes(SIZE / 2)),
      rawTensor("s", "float32", [SIZE / 64], scales),
    ];
    return {
      file: modelFile(tensors, [
        node("MatMulBnb4", ["x", "w", "s"], { N: SIDE, K: SIDE, block_size: 64, quant_type: 1 }, "com.microsoft"),
      ]),
      ort: null,
      loop(bytes, out) {
        for (let block = 0, from = 0, i = 0; i < SIZE; block++) {
          for (const end = i + 64, scale = scales[block]; i < end; from++) {
            out[i++] = NF4[bytes[from] >> 4] * scale;
            out[i++] = NF4[bytes[from] & 15] * scale;
          }
        }
      },
    };
  },
};
