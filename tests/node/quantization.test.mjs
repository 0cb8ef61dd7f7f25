// The ways in which a graph says how a weight is quantized.
import assert from "node:assert/strict";
import { test } from "node:test";
import { openModel } from "onnx-tensors";
import { sameValues } from "../support/assertions.mjs";
import { DTYPES } from "../support/dtypes.mjs";
import { fixture, fromBase64 } from "../support/fixtures.mjs";
import { attribute, entry, floats, model, node, sparse, tensor } from "../support/onnx.mjs";
import { field } from "../support/protobuf.mjs";
import { Random } from "../support/random.mjs";
import { dequantize } from "../support/reference.mjs";
import { recordingSource } from "../support/sources.mjs";
import { linear } from "../support/weights.mjs";

async function checkReal(graph, expected, facts = {}) {
  const opened = await openModel(model(graph));
  sameValues(await opened.readFloat32("w"), expected);
  for (const [key, value] of Object.entries(facts)) assert.deepEqual(opened.tensor("w").quantization[key], value, key);
}

for (const [name, recorded] of Object.entries({ ...fixture("quantized"), ...fixture("graphs") })) {
  test(`${name} gives what onnxruntime computes`, async () => {
    const opened = await openModel(fromBase64(recorded.model));
    assert.deepEqual(opened.tensor(recorded.name).logicalShape, recorded.shape);
    // A product with an identity matrix loses the sign of zero.
    const unsigned = (values) => values.map((value) => value + 0);
    sameValues(unsigned(await opened.readFloat32(recorded.name)), unsigned(fromBase64(recorded.real, Float32Array)));
  });
}

for (const dtype of Object.keys(DTYPES).filter((name) => /int(2|4|8|16)|^int32|float(4|6e|8e[45])/.test(name))) {
  test(`DequantizeLinear of ${dtype} works per tensor, axis and block`, async () => {
    const layouts = { tensor: {}, axis: { axis: -2 }, block: { axis: 1, blockSize: 2 } };
    for (const [granularity, layout] of Object.entries(layouts)) {
      const { graph, real } = linear(new Random(dtype), dtype, [3, 5, 7], layout);
      const facts = { source: "DequantizeLinear", scheme: "linear", bits: DTYPES[dtype].bits, granularity };
      const places = { axis: granularity === "tensor" ? null : 1, blockSize: layout.blockSize ?? null, scaleIds: [1] };
      await checkReal(graph, real, { ...facts, ...places });
    }
  });
}

const CODES = [1, 2, 3, 4];
const W = tensor("w", "int8", [2, 2], CODES);
const PER_TENSOR = [W, floats("s", [], [0.5]), tensor("z", "int8", [], [1])];
const PER_AXIS = [W, floats("s", [2], [0.5, 10]), tensor("z", "int8", [2], [1, 2])];
const [WHOLE, BY_ROW, BY_COLUMN] = [
  [0, 0.5, 1, 1.5],
  [0, 0.5, 10, 20],
  [0, 0, 1, 20],
];
const dq = (input, attributes, output = "y") => node("DequantizeLinear", [input, "s", "z"], [output], attributes);

test("narrow scales widen exactly, and the product stays float32", async () => {
  const scales = { float16: [0x3555, 1365 / 4096], bfloat16: [0x3eab, 171 / 512], float8e8m0: [0, 2 ** -127] };
  for (const [dtype, [code, value]] of Object.entries(scales)) {
    const scale = tensor("s", dtype, [], dtype === "float8e8m0" ? Uint8Array.of(code) : Uint16Array.of(code));
    await checkReal({ tensors: [W, scale, PER_TENSOR[2]], nodes: [dq("w")] }, [0, value, 2 * value, 3 * value]);
  }
});

test("MX has float4 data under power-of-two scales", async () => {
  const tensors = [
    tensor("w", "float4e2m1", [1, 64], Array(64).fill(15)),
    tensor("s", "float8e8m0", [1, 2], Uint8Array.of(126, 130)),
  ];
  const nodes = [node("DequantizeLinear", ["w", "s"], ["y"], { block_size: 32 })];
  await checkReal({ tensors, nodes }, [...Array(32).fill(-3), ...Array(32).fill(-48)]);
});

test("NVFP4 has a scale that is itself dequantized and rounded first", async () => {
  const scales = tensor("s8", "float8e4m3fn", [1, 2], Uint8Array.of(0x3b, 0x45));
  const tensors = [tensor("w", "float4e2m1", [1, 32], Array(32).fill(5)), scales, floats("top", [], [0.1])];
  const nodes = [
    node("DequantizeLinear", ["s8", "top"], ["s"]),
    node("DequantizeLinear", ["w", "s"], ["y"], { block_size: 16 }),
  ];
  const scale = dequantize([1.375, 3.25], [2], { scale: [0.1] });
  await checkReal({ tensors, nodes }, dequantize(Array(32).fill(3), [1, 32], { scale, blockSize: 16 }));
});

test("a sparse weight's absent codes are dequantized too", async () => {
  const thin = sparse(tensor("w", "int8", [1], [5]), tensor("", "int64", [1], [2]), [2, 2]);
  await checkReal({ sparse: [thin], tensors: PER_AXIS.slice(1), nodes: [dq("w")] }, [-0.5, -20, 2, -20]);
});

const shape = (...sizes) => tensor("shape", "int64", [sizes.length], sizes);
const MOVES = {
  Identity: [node("Identity", ["w"], ["m"]), 0, BY_ROW],
  Transpose: [node("Transpose", ["w"], ["m"]), 0, BY_COLUMN],
  "Transpose with perm": [node("Transpose", ["w"], ["m"], { perm: attribute.ints([0, 1]) }), 0, BY_ROW],
  Reshape: [node("Reshape", ["w", "shape"], ["m"]), 2, BY_COLUMN, shape(2, 1, -1)],
  Unsqueeze: [node("Unsqueeze", ["w", "shape"], ["m"]), 1, BY_ROW, shape(0)],
  Flatten: [node("Flatten", ["w"], ["m"]), 1, BY_COLUMN],
  Gather: [node("Gather", ["w", "x"], ["m"]), -1, BY_COLUMN],
};

for (const [name, [move, axis, expected, ...more]] of Object.entries(MOVES)) {
  test(`an axis is mapped back through ${name}`, () =>
    checkReal({ tensors: [...PER_AXIS, ...more], nodes: [move, dq("m", { axis })] }, expected));
}

test("parameters may be Constants, and may arrive through Identity", async () => {
  const nodes = [
    node("Constant", [], ["c"], { value_floats: attribute.floats([0.5, 10]) }),
    node("Identity", ["c"], ["s"]),
    node("Constant", [], ["z"], { value: attribute.tensor(PER_AXIS[2]) }),
  ];
  await checkReal({ tensors: [W], nodes: [...nodes, dq("w")] }, BY_COLUMN);
});

test("a consumer in a subgraph uses the nearest tensor of each name", async () => {
  const then_branch = attribute.graph({ tensors: [PER_TENSOR[1]], nodes: [dq("w")] });
  const tensors = [W, floats("s", [], [99]), PER_TENSOR[2]];
  await checkReal({ tensors, nodes: [node("If", ["c"], ["out"], { then_branch })] }, WHOLE);
});

test("consumers whose parameters are copies agree, however large those are", async () => {
  const { graph, real, scale } = linear(new Random("copies"), "int8", [2, 3000], { axis: 1 });
  graph.tensors.push(floats("copy", [3000], scale));
  graph.nodes.push(
    node("DequantizeLinear", ["w", "copy", "z"], ["again"], { axis: -1 }),
    node("Shape", ["w"], ["dims"]),
  );
  await checkReal(graph, real);
});

/** An operator, the places of its data, scale and zero point, and what they mean. */
const OPERATORS = [
  ["QLinearConv", [3, 4, 5], BY_ROW],
  ["QLinearMatMul", [3, 4, 5], BY_COLUMN],
  ["QLinearMatMul", [0, 1, 2], BY_ROW],
  ["com.microsoft:QGemm", [3, 4, 5], BY_COLUMN],
  ["com.microsoft:QGemm", [3, 4, 5], BY_ROW, { transB: 1 }],
  ["com.microsoft:QLinearAdd", [0, 1, 2], WHOLE],
  ["com.microsoft:QLinearMul", [3, 4, 5], WHOLE],
  ["com.microsoft:QAttention", [1, 4, 7], BY_COLUMN],
  ["com.microsoft:DynamicQuantizeMatMul", [1, 2, 3], BY_COLUMN],
  ["com.microsoft:MatMulIntegerToFloat", [1, 3, 5], BY_COLUMN],
  ["com.microsoft:DynamicQuantizeLSTM", [1, 8, 9], BY_ROW],
  ["com.microsoft:DynamicQuantizeLSTM", [2, 10, 11], BY_ROW],
  ["com.microsoft:QLinearConv", [3, 4, 5], BY_ROW],
  ["com.amd.quark:ExtendedDequantizeLinear", [0, 1, 2], BY_ROW],
  ["com.amd.quark:ExtendedDequantizeLinear", [0, 1, 2], BY_COLUMN, { axis: 1 }],
  ["com.vai.quantize:VitisDequantizeLinear", [0, 1, 2], BY_ROW],
  ["trt:DequantizeLinear", [0, 1, 2], BY_COLUMN],
  ["com.microsoft:DequantizeLinear", [0, 1, 2], BY_COLUMN],
  ["ai.onnx:DequantizeLinear", [0, 1, 2], BY_COLUMN],
];

for (const [op, places, expected, attributes] of OPERATORS) {
  test(`${op} ${attributes ? `with ${Object.keys(attributes)} ` : ""}explains its input ${places[0]}`, async () => {
    const inputs = Array.from({ length: places[2] + 1 }, (_, i) => ["w", "s", "z"][places.indexOf(i)] ?? `x${i}`);
    const tensors = expected === WHOLE ? PER_TENSOR : PER_AXIS;
    await checkReal({ tensors, nodes: [node(op, inputs, ["y"], attributes)] }, expected, {
      source: op.split(":").at(-1),
    });
  });
}

test("float8 codes have their scale in GemmFloat8 and in TensorRT's dequantizers", async () => {
  // 1.375 and 3.25.
  const w = tensor("w", "float8e4m3fn", [1, 2], Uint8Array.of(0x3b, 0x45));
  const tensors = [w, PER_TENSOR[1], floats("other", [], [7]), tensor("e", "uint8", [1, 2], [126, 130])];
  const check = (consumer, expected) => checkReal({ tensors, nodes: [consumer] }, expected);
  await check(node("com.microsoft:GemmFloat8", ["x", "w", "", "other", "s"], ["y"], { transB: 1 }), [0.6875, 1.625]);
  await check(node("trt:TRT_FP8DequantizeLinear", ["w", "s"], ["y"]), [0.6875, 1.625]);
  await check(node("trt:TRT_MXFP8DequantizeLinear", ["w", "e"], ["y"], { block_size: 1 }), [0.6875, 26]);
});

test("Quark rounds a float weight to bfloat16", async () => {
  const tensors = [
    floats("w", [2], [1 / 3, 257]),
    floats("s", [], [1]),
    tensor("z", "bfloat16", [], Uint16Array.of(0)),
  ];
  const nodes = [
    node("com.amd.quark:ExtendedQuantizeLinear", ["w", "s", "z"], ["q"]),
    node("com.amd.quark:ExtendedDequantizeLinear", ["q", "s", "z"], ["y"]),
  ];
  await checkReal({ tensors, nodes }, [171 / 512, 256], { bits: 16 });
});

test("a large float weight is rounded alike in a slice, and is still stored as floats", async () => {
  const random = new Random("rounded");
  const [values, scale] = [random.floats(300 * 200), random.floats(300, 0.005, 0.01)];
  const nodes = [
    node("QuantizeLinear", ["w", "s"], ["q"], { axis: 0 }),
    node("DequantizeLinear", ["q", "s"], ["y"], { axis: 0 }),
  ];
  const opened = await openModel(
    new Blob([model({ tensors: [floats("w", [300, 200], values), floats("s", [300], scale)], nodes })]),
  );
  const toEven = (x) => (Math.abs(x % 1) === 0.5 ? 2 * Math.round(x / 2) : Math.round(x));
  const real = values.map((value, i) => {
    const step = scale[Math.floor(i / 200)];
    return Math.max(0, toEven(Math.fround(value / step))) * step;
  });
  sameValues(await opened.readFloat32("w"), real);
  sameValues(await opened.readFloat32("w", { slice: [299] }), real.subarray(299 * 200));
  sameValues((await opened.read("w")).values(), values);
});

test("an int32 bias is scaled by the product of the input's and the weight's scales", async () => {
  const tensors = [tensor("w", "int32", [2], [3, -5]), floats("xs", [], [0.25]), floats("s", [2], [2, 8])];
  const operands = ["x", "xs", "xz", "k", "s", "kz"];
  await checkReal({ tensors, nodes: [node("QLinearConv", [...operands, "ys", "yz", "w"], ["y"])] }, [1.5, -10], {
    scaleIds: [1, 2],
  });
  const gemm = node("com.microsoft:QGemm", [...operands, "w"], ["y"], { alpha: attribute.float(2) });
  await checkReal({ tensors, nodes: [gemm] }, [3, -20], { scaleFactor: 2 });
});

test("under ConvInteger the scale is found past a bias, with operands in either order", async () => {
  const tensors = [
    tensor("w", "int8", [2, 2, 1], CODES),
    floats("s", [2, 1], [0.5, 10]),
    PER_AXIS[2],
    floats("later", [], [7]),
  ];
  const nodes = [
    node("DynamicQuantizeLinear", ["x"], ["xq", "xs", "xz"]),
    node("ConvInteger", ["xq", "w", "xz", "z"], ["sum"]),
    node("Add", ["bias", "sum"], ["biased"]),
    node("Cast", ["biased"], ["float"], { to: 1 }),
    node("Mul", ["s", "xs"], ["both"]),
    node("Mul", ["both", "float"], ["scaled"]),
    node("Mul", ["scaled", "later"], ["y"]),
  ];
  await checkReal({ tensors, nodes }, BY_ROW, { source: "ConvInteger", axis: 0 });
});

test("an annotation explains a weight that no consumer does", async () => {
  const more = field(14, field(1, "w"), entry(2, "SCALE_TENSOR", "s"), entry(2, "ZERO_POINT_TENSOR", "z"));
  await checkReal({ tensors: PER_TENSOR, more }, WHOLE, { source: "annotation", zeroPointId: 2 });
});

test("finding reads neither a weight nor its large parameters", async () => {
  const { graph } = linear(new Random("lazy"), "int8", [4, 500_000], { axis: 1 });
  const source = recordingSource(model(graph));
  assert.equal((await openModel(source)).tensor("w").quantization.granularity, "axis");
  assert.ok(source.fetched < 100_000, `${source.fetched} bytes`);
});
