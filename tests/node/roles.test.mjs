// What the listing says a tensor is for, and what to call it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { openModel } from "onnx-tensors";
import { attribute, floats, model, node, tensor } from "../support/onnx.mjs";
import { field, join } from "../support/protobuf.mjs";

const ones = (name, ...dims) => floats(name, dims, Array(dims.reduce((a, b) => a * b, 1)).fill(1));
const each = async (key, graph) =>
  Object.fromEntries((await openModel(model(graph))).tensors.map((info) => [info.name, info[key]]));
/** The later of two names counts. */
const named = (name, ...parts) => join(node(...parts), field(3, name));

test("learned values are weights, and shapes, masks and epsilons are constants", async () => {
  const nodes = [
    node("Constant", [], ["matrix"], { value: attribute.tensor(ones("", 2, 1)) }),
    node("MatMul", ["x", "matrix"], ["product"]),
    node("Add", ["product", "offset"], ["a"]),
    node("Add", ["a", "epsilon"], ["b"]),
    node("Mul", ["b", "gain"], ["c"]),
    node("Resize", ["c", "", "factors"], ["d"]),
    node("Reshape", ["d", "shape"], ["e"]),
    node("Add", ["e", "causal_mask"], ["y"]),
  ];
  const tensors = [ones("offset", 1), ones("epsilon"), ones("gain", 2), ones("factors", 4), ones("causal_mask", 2, 2)];
  const roles = await each("role", { nodes, tensors: [...tensors, tensor("shape", "int64", [2], [1, -1])] });
  const weights = { matrix: "weight", offset: "weight", gain: "weight" };
  assert.deepEqual(roles, {
    ...weights,
    epsilon: "constant",
    factors: "constant",
    causal_mask: "constant",
    shape: "constant",
  });
});

test("scales and zero points are told apart from weights, also behind a Cast and for activations", async () => {
  const nodes = [
    node("Cast", ["half"], ["s"], { to: 1 }),
    node("QLinearMatMul", ["x", "xs", "xz", "w", "s", "z", "ys", "xz"], ["y"]),
  ];
  const tensors = [
    tensor("w", "int8", [1, 2], [1, 2]),
    tensor("half", "float16", [2], Uint16Array.of(0x3c00, 0x3c00)),
    tensor("z", "int8", [2], [0, 0]),
    tensor("xz", "uint8", [], [0]),
    ones("xs"),
    ones("ys"),
  ];
  const expected = { w: "weight", half: "scale", z: "zeroPoint", xz: "zeroPoint", xs: "scale", ys: "scale" };
  assert.deepEqual(await each("role", { nodes, tensors }), expected);
});

test("a tensor whose name is a counter is labelled by its consumer", async () => {
  const nodes = [
    named("/encoder/layers/layers.0/dense/MatMul", "MatMul", ["x", "onnx::MatMul_799"], ["a"]),
    node("Transpose", ["val_12"], ["turned"]),
    named("/attention/MatMul_1", "MatMul", ["a", "turned"], ["b"]),
    named("MatMul_7", "MatMul", ["b", "123"], ["c"]),
    node("Add", ["head.bias", "c"], ["d"]),
    named("/rnn/LSTM", "LSTM", ["d", "onnx::LSTM_1", "onnx::LSTM_2", "onnx::LSTM_3"], ["e"]),
    named("Conv_3", "Conv", ["e", "t4", "fc1"], ["f"]),
    named("/fc/Gemm", "Gemm", ["f", "/fc/Constant_2_output_0"], ["y"]),
  ];
  const labels = {
    "onnx::MatMul_799": "encoder.layers.0.dense.weight",
    val_12: "attention.MatMul_1.weight",
    123: "head.weight",
    "head.bias": "head.bias",
    "onnx::LSTM_1": "rnn.weight_ih",
    "onnx::LSTM_2": "rnn.weight_hh",
    "onnx::LSTM_3": "rnn.bias",
    t4: "Conv_3.weight",
    fc1: "fc1",
    "/fc/Constant_2_output_0": "fc.weight",
    val_99: "val_99",
  };
  assert.deepEqual(
    await each("label", { nodes, tensors: Object.keys(labels).map((name) => ones(name, 2, 2)) }),
    labels,
  );
});

test("operators are counted once each, in subgraphs and functions too", async () => {
  const then_branch = attribute.graph({ nodes: [node("ai.onnx:Relu", ["x"], ["a"])] });
  const calls = ["b", "c"].map((output) => node("local:Twice", ["w"], [output]));
  const nodes = [node("Relu", ["x"], ["r"]), node("If", ["x"], ["i"], { then_branch }), ...calls];
  const twice = field(
    25,
    field(1, "Twice"),
    field(4, "p"),
    field(5, "q"),
    field(7, node("Add", ["p", "p"], ["q"])),
    field(10, "local"),
  );
  const opened = await openModel(model({ nodes, tensors: [ones("w", 2)] }, twice));
  assert.deepEqual(opened.metadata.operators, [
    { domain: "", opType: "Relu", count: 2 },
    { domain: "", opType: "If", count: 1 },
    { domain: "local", opType: "Twice", count: 2 },
    { domain: "", opType: "Add", count: 1 },
  ]);
  assert.deepEqual(
    opened.tensor("w").consumers.map(({ node }) => node),
    ["b_node", "c_node"],
  );
});
