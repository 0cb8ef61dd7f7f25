// Tensors in less usual places: sequences, optionals, classical models and Constants that are off the spec.
import assert from "node:assert/strict";
import { test } from "node:test";
import { openModel, parseTensor } from "onnx-tensors";
import { rejectsCode, sameValues, throwsCode } from "../support/assertions.mjs";
import { attribute, floats, model, node, sparseFloats } from "../support/onnx.mjs";
import { field, int, join } from "../support/protobuf.mjs";

const [A, B] = [floats("", [2], [1, 2]), floats("own", [1], [3])];
const sequence = (name, type, ...elements) =>
  join(
    name && field(1, name),
    int(2, type),
    elements.map((element) => field(type + 2, element)),
  );

async function contents(bytes) {
  const opened = await openModel(bytes);
  return Promise.all(opened.tensors.map(async (info) => [info.label, ...(await opened.readFloat32(info))]));
}

const CONTAINERS = {
  "a sequence": [
    sequence("frames", 1, A, B),
    [
      ["frames[0]", 1, 2],
      ["own", 3],
    ],
  ],
  "a sequence without a name": [sequence("", 1, A), [["[0]", 1, 2]]],
  "an empty sequence": [sequence("frames", 1), []],
  "an optional without a value": [join(field(1, "maybe")), []],
  "a sequence of sparse tensors": [sequence("s", 2, sparseFloats("thin", [3], [1], [5])), [["thin", 0, 5, 0]]],
  "an optional of a sequence": [sequence("o", 3, sequence("inner", 1, A)), [["o[0][0]", 1, 2]]],
  "a sequence of maps": [sequence("m", 4, join(int(2, 7), int(3, 4), field(5, sequence("", 1, B)))), [["own", 3]]],
};

for (const [name, [bytes, expected]] of Object.entries(CONTAINERS)) {
  test(`${name} opens as a list of its tensors, and is not parsed as one`, async () => {
    assert.deepEqual(await contents(bytes), expected);
    throwsCode(() => parseTensor(bytes), "WRONG_FORMAT", /SequenceProto/);
  });
}

test("an int8 tensor that has the field numbers of a sequence is still a tensor", async () => {
  const values = [10, ...Array(39).fill(7)];
  const bytes = join(field(1, 40), int(2, 3), field(5, values));
  assert.deepEqual(await contents(bytes), [["", ...values]]);
  sameValues(parseTensor(bytes).values(), values);
});

test("the lists of numbers of a classical model are its tensors", async () => {
  const classifier = node("ai.onnx.ml:LinearClassifier", ["x"], ["y"], {
    coefficients: attribute.floats(Array(100).fill(0.5)),
    intercepts: attribute.floats([2]),
    classlabels_ints: attribute.ints([-1, 300]),
    post_transform: attribute.string("NONE"),
  });
  const bytes = model({ nodes: [classifier, node("Transpose", ["y"], ["z"], { perm: attribute.ints([1, 0]) })] });
  assert.deepEqual(await contents(bytes), [
    ["coefficients", ...Array(100).fill(0.5)],
    ["intercepts", 2],
    ["classlabels_ints", -1, 300],
  ]);
  assert.deepEqual(
    (await openModel(bytes)).tensors.map(({ role }) => role),
    ["weight", "weight", "constant"],
  );
});

const constant = (attributes) => model({ nodes: [node("Constant", [], ["c"], attributes)] });

test("a Constant's tensor is read whether value or sparse_value holds it", async () => {
  assert.deepEqual(await contents(constant({ value: attribute.sparse(sparseFloats("", [2], [1], [5])) })), [
    ["c", 0, 5],
  ]);
  assert.deepEqual(await contents(constant({ sparse_value: attribute.tensor(A) })), [["c", 1, 2]]);
});

test("a Constant's literal in the wrong field is refused, and not read as 0 or as empty", async () => {
  const misplaced = [
    { value_float: attribute.floats([1.5]) },
    { value_float: attribute.int(2) },
    { value_int: attribute.float(2) },
    { value_ints: attribute.int(2) },
    { value_floats: attribute.tensor(A) },
    { value_string: attribute.strings(["a"]) },
    { value: attribute.float(2) },
  ];
  for (const attributes of misplaced)
    await rejectsCode((await openModel(constant(attributes))).read("c"), "INVALID_DATA");
});
