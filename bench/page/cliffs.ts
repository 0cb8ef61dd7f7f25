// The awkward layouts and the rarer dtypes, which must not fall off a cliff.
import {
  type Case,
  castFile,
  FLOAT16,
  float16Codes,
  floatTable,
  int8PerAxis,
  matMulNBits,
  SIDE,
  signedOf,
  SIZE,
  viewOf,
} from "./cases.js";
import {
  bytesOf,
  filled,
  modelFile,
  node,
  random,
  randomBytes,
  randomScales,
  randomWeights,
  rawTensor,
  typedFile,
  varints,
} from "./files.js";

const THIRD = Math.floor(SIZE / 3);

/** uint4 in blocks of `size` along the last axis. */
function oddBlocks(columns: number, size: number): Case {
  const [rows, blocks] = [Math.floor(SIZE / columns), Math.ceil(columns / size)];
  const scales = randomScales(rows * blocks);
  const tensors = [
    rawTensor("w", "uint4", [rows, columns], randomBytes(Math.ceil((rows * columns) / 2))),
    rawTensor("s", "float32", [rows, blocks], scales),
  ];
  return {
    file: modelFile(tensors, [node("DequantizeLinear", ["w", "s"], { axis: 1, block_size: size })]),
    size: rows * columns,
    loop(bytes, out) {
      for (let row = 0, block = 0, i = 0; row < rows; row++) {
        for (const rowEnd = i + columns; i < rowEnd; block++) {
          for (const end = Math.min(i + size, rowEnd), scale = scales[block]; i < end; i++)
            out[i] = ((bytes[i >> 1] >> (4 * (i & 1))) & 15) * scale;
        }
      }
    },
  };
}

/** Varints in `int32_data`, whose low 16 bits index `table`. */
function typedField(type: "float16" | "int8", codes: ArrayLike<number>, table: Float32Array): Case {
  const bytes = varints(codes);
  return {
    file: typedFile(type, [SIDE, SIDE], 5, bytes),
    bytes,
    loop(run, out) {
      for (let i = 0, from = 0; i < SIZE; i++) {
        let byte = run[from++];
        let value = byte & 127;
        for (let shift = 7; byte > 127; shift += 7) {
          byte = run[from++];
          if (shift < 16) value |= (byte & 127) << shift;
        }
        out[i] = table[value & 0xffff];
      }
    },
  };
}

/** Every `rowStep`th row, and of it every `step`th of the first `stop` values. */
function floatSlice(columns: number, rowStep: number, stop: number, step: number): Case {
  const rows = SIZE / columns;
  return {
    file: modelFile([rawTensor("w", "float32", [rows, columns], randomWeights(SIZE))]),
    slice: [
      [0, null, rowStep],
      [0, stop, step],
    ],
    size: (rows / rowStep) * Math.ceil(stop / step),
    copies: true,
    loop(bytes, out) {
      const view = viewOf(bytes);
      for (let row = 0, i = 0; row < rows; row += rowStep) {
        for (let column = 0; column < stop; column += step)
          out[i++] = view.getFloat32(4 * (row * columns + column), true);
      }
    },
  };
}

export const CLIFFS: Record<string, () => Case> = {
  "int8, a scale for each row of 3": () => int8PerAxis(THIRD, 3, 0),
  "int8, a scale for each of 3 columns": () => int8PerAxis(THIRD, 3, 1),
  "uint4 in blocks of 7": () => oddBlocks(SIDE, 7),
  "uint4, rows of 13 in blocks of 5": () => oddBlocks(13, 5),
  "MatMulNBits with padded rows": () => matMulNBits(SIDE - 6),
  "int8 in blocks of 32 rows": () => {
    const scales = randomScales(SIZE / 32);
    const tensors = [
      rawTensor("w", "int8", [SIDE, SIDE], randomBytes(SIZE)),
      rawTensor("s", "float32", [SIDE / 32, SIDE], scales),
    ];
    return {
      file: modelFile(tensors, [node("DequantizeLinear", ["w", "s"], { axis: 0, block_size: 32 })]),
      loop(bytes, out) {
        const codes = signedOf(bytes);
        for (let row = 0, i = 0; row < SIDE; row++) {
          for (let scale = (row >> 5) * SIDE, end = i + SIDE; i < end; i++) out[i] = codes[i] * scales[scale++];
        }
      },
    };
  },
  "float32 in float_data": () => {
    const bytes = bytesOf(randomWeights(SIZE));
    return {
      file: typedFile("float32", [SIDE, SIDE], 4, bytes),
      bytes,
      copies: true,
      loop: (run, out) => bytesOf(out).set(run),
    };
  },
  "float16 in int32_data": () => typedField("float16", float16Codes(SIZE), FLOAT16),
  "int8 in int32_data": () =>
    typedField(
      "int8",
      signedOf(randomBytes(SIZE)),
      Float32Array.from({ length: 65536 }, (_, code) => (code << 24) >> 24),
    ),
  "int8 per axis, slice [::2, ::2]": () => {
    const { file, scales, zeros } = int8PerAxis(SIDE, SIDE, 0);
    return {
      file,
      slice: [
        [0, null, 2],
        [0, null, 2],
      ],
      size: SIZE / 4,
      loop(bytes, out) {
        const codes = signedOf(bytes);
        for (let row = 0, i = 0; row < SIDE; row += 2) {
          const scale = scales[row];
          const zero = zeros[row];
          for (let from = row * SIDE, end = from + SIDE; from < end; from += 2) out[i++] = (codes[from] - zero) * scale;
        }
      },
    };
  },
  "float32, slice [::2, ::2]": () => floatSlice(SIDE, 2, SIDE, 2),
  "float32, slice [:, :1000]": () => floatSlice(SIDE, 1, 1000, 1),
  "float32, 3 of 4 columns": () => floatSlice(4, 1, 3, 1),
  "float32, slice [:, ::64]": () => floatSlice(SIDE, 1, SIDE, 64),
  int16: () => ({
    file: castFile("int16", randomBytes(2 * SIZE)),
    loop(bytes, out) {
      for (let i = 0, view = viewOf(bytes); i < SIZE; i++) out[i] = view.getInt16(2 * i, true);
    },
  }),
  int32: () => ({
    file: castFile("int32", randomBytes(4 * SIZE)),
    loop(bytes, out) {
      for (let i = 0, view = viewOf(bytes); i < SIZE; i++) out[i] = view.getInt32(4 * i, true);
    },
  }),
  int64: () => ({
    // Below 2^53, where the loop's detour through float64 is exact.
    file: castFile(
      "int64",
      new Int32Array(randomBytes(8 * SIZE).buffer).map((word, i) => (i % 2 ? word >> 12 : word)),
    ),
    loop(bytes, out) {
      for (let i = 0, view = viewOf(bytes); i < SIZE; i++)
        out[i] = view.getInt32(8 * i + 4, true) * 2 ** 32 + view.getUint32(8 * i, true);
    },
  }),
  float64: () => ({
    file: castFile("float64", filled(new Float64Array(SIZE), random)),
    loop(bytes, out) {
      for (let i = 0, view = viewOf(bytes); i < SIZE; i++) out[i] = view.getFloat64(8 * i, true);
    },
  }),
  bool: () => ({
    file: castFile(
      "bool",
      randomBytes(SIZE).map((byte) => byte & 1),
    ),
    loop(bytes, out) {
      for (let i = 0; i < SIZE; i++) out[i] = (bytes[i] + 255) >> 8;
    },
  }),
  int2: () => ({
    file: castFile("int2", randomBytes(SIZE / 4)),
    loop(bytes, out) {
      for (let i = 0; i < SIZE; i += 4) {
        const byte = bytes[i >> 2];
        out[i] = (byte << 30) >> 30;
        out[i + 1] = (byte << 28) >> 30;
        out[i + 2] = (byte << 26) >> 30;
        out[i + 3] = (byte << 24) >> 30;
      }
    },
  }),
  float4e2m1: () => {
    const table = floatTable(2, 1, 1);
    return {
      file: castFile("float4e2m1", randomBytes(SIZE / 2)),
      loop(bytes, out) {
        for (let i = 0; i < SIZE; i += 2) {
          out[i] = table[bytes[i >> 1] & 15];
          out[i + 1] = table[bytes[i >> 1] >> 4];
        }
      },
    };
  },
  float6e2m3: () => {
    const table = floatTable(2, 3, 1);
    return {
      file: castFile("float6e2m3", randomBytes((SIZE * 3) / 4)),
      loop(bytes, out) {
        for (let i = 0, from = 0; i < SIZE; i += 4, from += 3) {
          const word = bytes[from] | (bytes[from + 1] << 8) | (bytes[from + 2] << 16);
          out[i] = table[word & 63];
          out[i + 1] = table[(word >> 6) & 63];
          out[i + 2] = table[(word >> 12) & 63];
          out[i + 3] = table[word >> 18];
        }
      },
    };
  },
};
