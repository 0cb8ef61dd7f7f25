// Random weights named "w" in each layout. Each maker gives the graph, and the stored and real values with their shapes.
import { DTYPES, float16Value, pack, sizeOf } from "./dtypes.mjs";
import { fixture, fromBase64 } from "./fixtures.mjs";
import { floats, node, sparse, tensor } from "./onnx.mjs";
import { field, varints } from "./protobuf.mjs";
import { dequantize } from "./reference.mjs";

const RECORDED = fixture("dtypes");

/** Values of a real dtype of at most 32 bits, or of float64, and their raw bytes. */
export function randomValues(random, dtype, count) {
  const { bits, Values } = DTYPES[dtype];
  if (/int/.test(dtype)) {
    const least = dtype[0] === "u" ? 0 : -(2 ** (bits - 1));
    const values = random.ints(Values, count, least, least + 2 ** bits - 1);
    return { values, raw: bits < 8 ? pack(values, bits) : values };
  }
  if (bits >= 32) {
    const values = new Values(random.floats(count));
    for (const odd of [NaN, Infinity, -Infinity, 0, -0, 9]) values[random.int(0, count - 1)] = odd;
    return { values, raw: values };
  }
  const table = dtype === "float16" ? undefined : fromBase64(RECORDED[dtype].codes, Float32Array);
  const codes = random.ints(Uint16Array, count, 0, 2 ** bits - 1);
  return { values: Float32Array.from(codes, (code) => table?.[code] ?? float16Value(code)), raw: pack(codes, bits) };
}

const unquantized = (graph, shape, values) => ({ graph, shape, storedShape: shape, stored: values, real: values });

export function plain(random, dtype, shape) {
  const { values, raw } = randomValues(random, dtype, sizeOf(shape));
  return unquantized({ tensors: [tensor("w", dtype, shape, raw)] }, shape, values);
}

/** In a typed field, in three packed runs. */
export function typed(random, dtype, shape) {
  const { values, raw } = randomValues(random, dtype, sizeOf(shape));
  const cuts = [0, random.int(1, 999), raw.length >> 1, raw.length];
  const runs = [0, 1, 2].map((i) => raw.subarray(cuts[i], cuts[i + 1]));
  const fields = runs.map((run) => (dtype === "float32" ? field(4, run) : field(5, varints(run))));
  return unquantized({ tensors: [tensor("w", dtype, shape, undefined, fields)] }, shape, values);
}

export function scattered(random, shape, density, hasCoordinates) {
  const dense = random.floats(sizeOf(shape), 1, 2).map((value) => (random.float() < density ? value : 0));
  const positions = [];
  dense.forEach((value, position) => value && positions.push(position));
  const coordinatesOf = (position) =>
    shape.map((length, axis) => Math.floor(position / sizeOf(shape.slice(axis + 1))) % length);
  const indices = hasCoordinates
    ? tensor("", "int64", [positions.length, shape.length], positions.flatMap(coordinatesOf))
    : tensor("", "int64", [positions.length], positions);
  const values = floats("w", [positions.length], dense.filter(Boolean));
  return unquantized({ sparse: [sparse(values, indices, shape)] }, shape, dense);
}

/** Under DequantizeLinear. Without an axis it is per tensor. */
export function linear(random, dtype, shape, { axis, blockSize }) {
  const { values, raw } = randomValues(random, dtype, sizeOf(shape));
  let dims = axis === undefined ? [] : [shape.at(axis)];
  if (blockSize) dims = shape.with(axis, Math.ceil(shape.at(axis) / blockSize));
  const scale = random.floats(sizeOf(dims));
  const zeros = /float|int32/.test(dtype) ? undefined : randomValues(random, dtype, sizeOf(dims));
  const tensors = [tensor("w", dtype, shape, raw), floats("s", dims, scale)];
  if (zeros) tensors.push(tensor("z", dtype, dims, zeros.raw));
  const nodes = [
    node("DequantizeLinear", ["w", "s", zeros ? "z" : ""], ["y"], { axis: axis ?? 1, block_size: blockSize ?? 0 }),
  ];
  const real = dequantize(values, shape, { scale, zeroPoint: zeros?.values, axis, blockSize });
  return {
    graph: { nodes, tensors },
    shape,
    storedShape: shape,
    stored: values,
    real,
    scale,
    zeroPoint: zeros?.values,
  };
}

/** Sparse int8 codes under DequantizeLinear per axis, so that the absent ones are not zero. */
export function scatteredCodes(random, shape, axis) {
  const { graph, stored, scale, zeroPoint } = linear(random, "int8", shape, { axis });
  const codes = stored.map((code) => (random.float() < 0.05 ? code : 0));
  const positions = [...codes.keys()].filter((position) => codes[position]);
  const values = tensor("w", "int8", [positions.length], codes.filter(Boolean));
  const thin = sparse(values, tensor("", "int32", [positions.length], positions), shape);
  const real = dequantize(codes, shape, { scale, zeroPoint, axis });
  return {
    graph: { ...graph, tensors: graph.tensors.slice(1), sparse: [thin] },
    shape,
    storedShape: shape,
    stored: codes,
    real,
  };
}

/** NVFP4: float4 codes in blocks, whose float8 scales are themselves dequantized per row. */
export function twoLevel(random, shape, blockSize) {
  const dims = [shape[0], Math.ceil(shape[1] / blockSize)];
  const [codes, scales] = [
    randomValues(random, "float4e2m1", sizeOf(shape)),
    randomValues(random, "float8e4m3fn", sizeOf(dims)),
  ];
  const top = random.floats(shape[0]);
  const tensors = [
    tensor("w", "float4e2m1", shape, codes.raw),
    tensor("s8", "float8e4m3fn", dims, scales.raw),
    floats("top", [top.length], top),
  ];
  const nodes = [
    node("DequantizeLinear", ["s8", "top"], ["s"], { axis: 0 }),
    node("DequantizeLinear", ["w", "s"], ["y"], { block_size: blockSize }),
  ];
  const real = dequantize(codes.values, shape, {
    scale: dequantize(scales.values, dims, { scale: top, axis: 0 }),
    blockSize,
  });
  return { graph: { nodes, tensors }, shape, storedShape: shape, stored: codes.values, real };
}

/** Under MatMulNBits. `zeros` is "packed", "float" or absent. */
export function nbits(random, [N, K], { bits, blockSize, zeros, isIndexed }) {
  const blocks = Math.ceil(K / blockSize);
  const codes = random.ints(Uint8Array, N * blocks * blockSize, 0, 2 ** bits - 1);
  const scale = random.floats(N * blocks);
  const zeroRow = zeros === "packed" ? (Math.ceil((blocks * bits) / 8) * 8) / bits : blocks;
  const zero =
    zeros === "float" ? random.floats(N * blocks, 0, 9) : random.ints(Uint8Array, N * zeroRow, 0, 2 ** bits - 1);
  const groups = Int32Array.from({ length: K }, (_, k) => (isIndexed ? random.int(0, blocks - 1) : k / blockSize));
  const real = new Float32Array(N * K);
  for (let n = 0; n < N; n++) {
    for (let k = 0; k < K; k++) {
      const difference = codes[n * blocks * blockSize + k] - (zeros ? zero[n * zeroRow + groups[k]] : 2 ** (bits - 1));
      real[n * K + k] = Math.fround(difference) * scale[n * blocks + groups[k]];
    }
  }
  const [stored, storedShape] = [pack(codes, bits), [N, blocks, (blockSize * bits) / 8]];
  const tensors = [tensor("w", "uint8", storedShape, stored), floats("s", [N, blocks], scale)];
  if (zeros === "float") tensors.push(floats("z", [N, blocks], zero));
  if (zeros === "packed") tensors.push(tensor("z", "uint8", [(N * zeroRow * bits) / 8], pack(zero, bits)));
  if (isIndexed) tensors.push(tensor("g", "int32", [K], groups));
  const inputs = ["x", "w", "s", zeros ? "z" : "", isIndexed ? "g" : ""];
  const nodes = [node("com.microsoft:MatMulNBits", inputs, ["y"], { N, K, bits, block_size: blockSize })];
  return { graph: { nodes, tensors }, shape: [N, K], storedShape, stored, real };
}

/** Under MatMulBnb4, with its FP4 table. */
export function blockedTable(random, [N, K], blockSize) {
  const magnitudes = Float32Array.of(0, 1 / 192, 2 / 3, 1, 1 / 3, 1 / 2, 1 / 6, 1 / 4);
  const [stored, absmax] = [random.bytes(Math.ceil((N * K) / 2)), random.floats(Math.ceil((N * K) / blockSize), 1, 2)];
  const real = new Float32Array(N * K).map((_, i) => {
    const code = i % 2 ? stored[i >> 1] & 15 : stored[i >> 1] >> 4;
    return (code & 8 ? -1 : 1) * magnitudes[code & 7] * absmax[Math.floor(i / blockSize)];
  });
  const tensors = [tensor("w", "uint8", [stored.length], stored), floats("s", [absmax.length], absmax)];
  const nodes = [
    node("com.microsoft:MatMulBnb4", ["x", "w", "s"], ["y"], { N, K, block_size: blockSize, quant_type: 0 }),
  ];
  return { graph: { nodes, tensors }, shape: [N, K], storedShape: [stored.length], stored, real };
}
