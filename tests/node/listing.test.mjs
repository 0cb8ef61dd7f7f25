// What opening a model finds.
import assert from "node:assert/strict";
import { test } from "node:test";
import { openModel } from "onnx-tensors";
import { rejectsCode, sameValues, throwsCode } from "../support/assertions.mjs";
import { attribute, entry, floats, graph, model, node, sparseFloats, tensor } from "../support/onnx.mjs";
import { field, int } from "../support/protobuf.mjs";
import { checkSample, SAMPLE } from "../support/sample.mjs";

const one = (name, value = 1) => floats(name, [1], [value]);
const names = (opened) => opened.tensors.map(({ name }) => name);

test("an initializer is described with its consumers, as plain data", async () => {
  const nodes = [node("MatMul", ["x", "w"], ["a"]), node("Add", ["w", "w"], ["b"])];
  const { tensors } = await openModel(model({ nodes, tensors: [tensor("w", "int4", [1, 3], [1, 2, 3])] }));
  const consumers = [
    { node: "a_node", opType: "MatMul", input: 1 },
    { node: "b_node", opType: "Add", input: 0 },
    { node: "b_node", opType: "Add", input: 1 },
  ];
  const sizes = { shape: [1, 3], logicalShape: [1, 3], byteLength: 2 };
  const absent = { sparse: null, external: null, quantization: null, unresolved: null, problem: null };
  const expected = [
    {
      id: 0,
      name: "w",
      label: "w",
      role: "constant",
      dtype: "int4",
      origin: "initializer",
      scope: [],
      consumers,
      ...sizes,
      ...absent,
    },
  ];
  for (const copy of [tensors, structuredClone(tensors), JSON.parse(JSON.stringify(tensors))])
    assert.deepEqual(copy, expected);
});

const CONSTANTS = [
  ["value", attribute.tensor(one("own name", 3)), "float32", [1], [3]],
  ["sparse_value", attribute.sparse(sparseFloats("own name", [3], [1], [5])), "float32", [3], [0, 5, 0]],
  ["value_float", attribute.float(1.5), "float32", [], [1.5]],
  ["value_float", int(20, 1), "float32", [], [0]],
  ["value_int", attribute.int(-2), "int64", [], [-2n]],
  ["value_string", attribute.string("é"), "string", [], ["é"]],
  ["value_floats", attribute.floats([1, 2]), "float32", [2], [1, 2]],
  ["value_ints", attribute.ints([]), "int64", [0], []],
  ["value_strings", attribute.strings(["a", ""]), "string", [2], ["a", ""]],
];

for (const [key, value, dtype, shape, values] of CONSTANTS) {
  test(`a Constant's ${key} of [${values}] is a tensor named after its output`, async () => {
    const opened = await openModel(new Blob([model({ nodes: [node("Constant", [], ["c"], { [key]: value })] })]));
    assert.deepEqual(
      opened.tensors.map((info) => [info.name, info.origin, info.dtype, info.shape]),
      [["c", "constant", dtype, shape]],
    );
    sameValues((await opened.read("c")).values(), values);
  });
}

test("other nodes' tensor attributes are listed, but not their numbers or references", async () => {
  const attributes = {
    value: attribute.tensor(one("")),
    list: [field(10, one("p")), field(10, one("q")), int(20, 9)],
    value_floats: attribute.floats([1]),
  };
  const reference = node("Constant", [], ["r"], { value: [field(21, "given"), int(20, 4)] });
  const opened = await openModel(model({ nodes: [node("Custom", [], ["y"], attributes), reference] }));
  assert.deepEqual(names(opened), ["", "p", "q"]);
  assert.ok(opened.tensors.every(({ origin }) => origin === "attribute"));
});

test("a name in a subgraph hides the outer one from its nodes, but not from the caller", async () => {
  const then_branch = attribute.graph({ tensors: [one("w", 2)], nodes: [node("Neg", ["w"], ["inner"])] });
  const else_branch = attribute.graph({ nodes: [node("Abs", ["w"], ["outer"])] });
  const opened = await openModel(
    model({ nodes: [node("If", ["c"], ["y"], { then_branch, else_branch })], tensors: [one("w")] }),
  );
  assert.deepEqual(
    opened.tensors.map(({ scope, consumers }) => [scope, consumers.map(({ opType }) => opType)]),
    [
      [["y_node.then_branch"], ["Neg"]],
      [[], ["Abs"]],
    ],
  );
  sameValues(await opened.readFloat32("w"), [1]);
  sameValues(await opened.readFloat32(0), [2]);
});

test("functions, their defaults and training graphs are walked", async () => {
  const body = field(7, node("Constant", [], ["inside"], { value_int: 1 }));
  const fallback = field(11, field(1, "alpha"), attribute.tensor(one("default")));
  const training = field(20, field(1, graph({ tensors: [one("start")] })), field(2, graph({ tensors: [one("step")] })));
  const calls = ["a", "b"].map((output) => node("local:F", [], [output]));
  const opened = await openModel(model({ nodes: calls }, training, field(25, field(1, "F"), body, fallback)));
  assert.deepEqual(names(opened), ["start", "step", "inside", "default"]);
  assert.ok(opened.tensors.every(({ scope }) => scope.length === 1));
});

test("metadata gives the versions, the producer and the properties", async () => {
  const more = [
    field(2, "maker"),
    field(3, "1.2"),
    field(8, field(1, "com.microsoft"), int(2, 1)),
    entry(14, "k", "v"),
  ];
  assert.deepEqual((await openModel(model({}, more))).metadata, {
    format: "onnx",
    irVersion: 10,
    producer: "maker",
    producerVersion: "1.2",
    opsets: [
      { domain: "", version: 21 },
      { domain: "com.microsoft", version: 1 },
    ],
    properties: [{ key: "k", value: "v" }],
    operators: [],
  });
});

test("a tensor is found by name, id or a copy of its entry, and by nothing else", async () => {
  const opened = await openModel(model({ tensors: [one("a"), one("__proto__")] }));
  for (const ref of ["__proto__", 1, structuredClone(opened.tensors[1])])
    assert.equal(opened.tensor(ref), opened.tensors[1]);
  for (const ref of ["toString", "1", 2, -1]) throwsCode(() => opened.tensor(ref), "NOT_FOUND");
  for (const ref of [undefined, null, true]) throwsCode(() => opened.tensor(ref), "INVALID_ARGUMENT");
  await rejectsCode(opened.read("missing"), "NOT_FOUND", /missing/);
});

test("a lone tensor file opens as a model", async () => {
  const dense = await openModel(tensor("ids", "int64", [2], undefined, field(7, 3, 4)));
  sameValues((await dense.read("ids")).values(), [3n, 4n]);
  const thin = await openModel(sparseFloats("s", [2, 2], [3], [7]));
  assert.deepEqual([thin.tensor("s").sparse, thin.tensor("s").byteLength], [{ nnz: 1 }, 12]);
  sameValues((await thin.readSparse("s")).linearIndices(), [3n]);
  sameValues((await thin.read("s")).values(), [0, 0, 0, 7]);
  await rejectsCode(dense.readSparse("ids"), "INVALID_ARGUMENT", /not sparse/);
});

test("a lone tensor that is broken opens like a model with one broken tensor", async () => {
  assert.equal((await openModel(floats("w", [3], [1]))).tensor("w").problem.code, "SIZE_MISMATCH");
});

test("bytes of every kind, Blobs and Files open alike", async () => {
  const shared = new SharedArrayBuffer(SAMPLE.length);
  new Uint8Array(shared).set(SAMPLE);
  const sources = [
    SAMPLE.buffer,
    new DataView(SAMPLE.buffer),
    Buffer.from(SAMPLE),
    shared,
    new Blob([SAMPLE]),
    new File([SAMPLE], "m.onnx"),
  ];
  for (const source of sources) await checkSample(await openModel(source));
});

test("closing fails later reads, and leaves what was read usable", async () => {
  const opened = await openModel(new Blob([model({ tensors: [one("w", 4)] })]));
  const read = await opened.read("w");
  await opened.close();
  sameValues(read.values(), [4]);
  for (const method of ["read", "readFloat32", "stats"]) await rejectsCode(opened[method]("w"), "IO", /closed/);
});
