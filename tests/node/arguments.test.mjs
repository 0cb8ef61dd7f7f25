// JavaScript callers pass anything. Each slip gets a TensorError that names the argument.
import { test } from "node:test";
import {
  compareModels,
  errorOverview,
  openModel,
  parseDelimitedSparseTensors,
  parseSparseTensor,
  parseTensor,
  Shape,
  SparseTensor,
  Tensor,
  TensorType,
  useWasmModule,
} from "onnx-tensors";
import { rejectsCode } from "../support/assertions.mjs";
import { floats, model } from "../support/onnx.mjs";

function detached(array) {
  structuredClone(array.buffer, { transfer: [array.buffer] });
  return array;
}

const t = Tensor.from(new Int8Array(6), [2, 3]);
const bytes = model({ tensors: [floats("w", [2, 20], Array(40).fill(1))] });
const m = await openModel(bytes);
const memory = new Float32Array(8);
const pair = { reference: "w", candidate: "w" };
const shape = Shape.of([2, 3]);

/** By code, then by what the message must name. */
const CALLS = {
  INVALID_SHAPE: {
    "shape[1]": [1.5, -1, NaN, Infinity, "1", null, 1n].map((dim) => () => Tensor.from([1], [1, dim])),
    "dims[0]": [1.5, -2, NaN, undefined, true, [1]].map((dim) => () => Shape.of([dim])),
  },
  INVALID_DTYPE: {
    dtype: [
      () => Tensor.from([1], [1], { dtype: "float" }),
      () => Tensor.fromBytes(memory, 1, [8]),
      () => new TensorType("toString"),
    ],
  },
  TOO_LARGE: {
    bins: [() => t.stats({ bins: 2 ** 40 })],
  },
  INVALID_ARGUMENT: {
    bytes: [
      ...["text", [8, 1], null, undefined, 4].map((given) => () => parseTensor(given)),
      () => parseTensor(detached(new Uint8Array(4))),
      () => parseSparseTensor(detached(new Uint8Array(4)).buffer),
      () => parseDelimitedSparseTensors([1]),
      () => Tensor.fromBytes([1], "uint8", [1]),
      () => Shape.decode("x"),
      () => TensorType.decode(null),
      () => t.decoder().reset([1, 2, 3, 4, 5, 6]),
    ],
    data: [
      ...["abc", null, new DataView(memory.buffer), memory.buffer, new Set([1])].map(
        (data) => () => Tensor.from(data, [1]),
      ),
      () => Tensor.from(detached(new Float32Array(1)), [0]),
      () => Tensor.fromOrt({ type: "int64", data: new Float64Array(1), dims: [1] }),
    ],
    detached: ["values", "toFloat32", "encode", "toNpy", "toSparse", "stats", "toOrt"].map((method) => () => {
      const data = new Uint8Array(4);
      const shared = Tensor.fromBytes(data, "uint8", [4]);
      detached(data);
      return shared[method]();
    }),
    shape: [() => Tensor.from([1]), () => Tensor.from([1], 1), () => new TensorType("int8", [1])],
    dims: [() => Shape.of(), () => Shape.of("2")],
    name: [() => Tensor.from([1], [1], { name: 1 }), () => Shape.of([{ name: 1 }])],
    memoryFormat: [
      () => t.values({ memoryFormat: "nhwc" }),
      () => t.values({ memoryFormat: "channelsLast3d" }),
      () => Tensor.from([1], [1], { memoryFormat: "channelsLast" }),
    ],
    format: [() => shape.encode("tf")],
    options: [
      () => Tensor.from([1], [1], "int8"),
      () => t.toFloat32(memory),
      () => m.read("w", null),
      () => m.toNpz(1),
    ],
    out: [
      ...[new Float32Array(5), new Float64Array(6), Array(6), null].map((out) => () => t.toFloat32({ out })),
      () => t.toFloat32({ out: detached(new Float32Array(6)) }),
      () => t.decoder().read([0]),
      () => t.decoder().read(),
      () => m.readFloat32("w", { out: memory }),
    ],
    overlaps: [
      () => Tensor.fromBytes(memory.subarray(1, 2), "uint8", [4]).toFloat32({ out: memory }),
      () => Tensor.fromBytes(memory.subarray(0, 1), "uint8", [4]).decoder().read(memory),
      () => m.readFloat32("w", { out: new Float32Array(bytes.buffer, 0, 40) }),
    ],
    scale: [
      ...[NaN, "1", null, [1, NaN, 1], 1n, [1, 2]].map((scale) => () => t.toFloat32({ scale })),
      () => t.decoder({ scale: [] }),
      () => t.toFloat32({ scale: [1, 2, 3], blockSize: 2 }),
    ],
    zeroPoint: [
      () => t.toFloat32({ zeroPoint: 1 }),
      ...[NaN, [1, 2]].map((zeroPoint) => () => t.toFloat32({ scale: 1, zeroPoint })),
    ],
    blockSize: [-1, 1.5].map((blockSize) => () => t.toFloat32({ scale: 1, blockSize })),
    axis: [
      ...[0.5, 2, -3].map((axis) => () => t.toFloat32({ scale: [1, 2], axis })),
      () => shape.with(2, 1),
      () => shape.insert(-4, 1),
      () => shape.remove(NaN),
    ],
    "ind(ex|ices)": [
      ...[[0], [0, 0, 0], [2, 0], [0, -4], [0.5, 0], ["0", 0]].map((index) => () => t.at(...index)),
      ...[-1, 7, 0.5, "1"].map((index) => () => (t.decoder().index = index)),
      () => SparseTensor.from(t, [0], [1]),
      () => t.slice([2]),
      () => m.stats("w", { slice: [5] }),
    ],
    slice: [
      ...[0, [0, 0, 0], [[0]], [[0, 1, 0]], [[0, 1, -1]], [[0.5, 1]], [NaN], ["0"]].map(
        (slice) => () => t.slice(slice),
      ),
      () => t.slice(),
    ],
    bins: [0, 1.5, "2"].map((bins) => () => t.stats({ bins })),
    other: [
      () => t.equals({}),
      () => t.toSparse().equals(t),
      () => shape.merge([2, 3]),
      () => shape.isCompatibleWith(null),
    ],
    values: [() => SparseTensor.from([1], t, [1]), () => m.validate({ values: 1 })],
    delimited: [() => t.toSparse().encode({ delimited: "yes" })],
    tensor: [() => Tensor.fromOrt(null), () => new TensorType("int8").check(5), () => m.toNpz({ tensors: "w" })],
    feeds: [undefined, null, new Map(), []].map((feeds) => () => m.checkInputs(feeds)),
    source: [undefined, 5, {}, [8], "http://", { size: -1, read: () => bytes }].map(
      (source) => () => openModel(source),
    ),
    externalData: [5, "w.bin", [bytes]].map((externalData) => () => openModel(bytes, { externalData })),
    headers: [() => openModel(bytes, { headers: { "bad name": "x" } })],
    fetch: [() => openModel(bytes, { fetch: "fetch" })],
    signal: [() => m.read("w", { signal: new AbortController() }), () => m.toNpz({ signal: {} })],
    onProgress: [() => m.stats("w", { onProgress: true })],
    stored: [() => m.stats("w", { stored: 1 }), () => m.toNpz({ stored: "no" })],
    rows: [() => m.overview("w"), () => m.overview("w", { rows: 0, columns: 1 }), () => errorOverview(m, m, pair, {})],
    columns: [() => m.overview("w", { rows: 1, columns: 1.5 })],
    reference: [() => compareModels(bytes, m)],
    candidate: [() => compareModels(m)],
    pair: [() => errorOverview(m, m, { ...pair, transposed: true }, { rows: 1, columns: 1 })],
    module: [() => useWasmModule(bytes)],
  },
};

for (const [code, byArgument] of Object.entries(CALLS)) {
  for (const [argument, calls] of Object.entries(byArgument)) {
    calls.forEach((call, i) => {
      test(`${code} names ${argument} (${i + 1} of ${calls.length})`, () =>
        rejectsCode((async () => call())(), code, new RegExp(argument.replace(/[[\]]/g, "\\$&"))));
    });
  }
}
