// Types, and feeds checked against them.
import assert from "node:assert/strict";
import { test } from "node:test";
import { openModel, Shape, Tensor, TensorType } from "onnx-tensors";
import { throwsCode } from "../support/assertions.mjs";
import { sizeOf } from "../support/dtypes.mjs";
import { floats, model, port } from "../support/onnx.mjs";
import { field, hex, int, join } from "../support/protobuf.mjs";

const zeros = (dtype, ...shape) => Tensor.from(new Uint8Array(sizeOf(shape)), shape, { dtype });
const sequence = join(field(1, "list"), field(2, field(4)));
const opened = await openModel(
  model({
    tensors: [floats("bias", [1], [0])],
    inputs: [port("ids", "int64", ["batch", 4]), port("mask", "bool", ["batch", null]), port("bias", "float32", [1])],
    outputs: [port("y", "float16"), sequence],
  }),
);
const FEEDS = { ids: zeros("int64", 2, 4), mask: zeros("bool", 2, 9) };

test("an absent shape is unknown rank and an empty one a scalar, in both directions", () => {
  const cases = [
    [int(1, 7), undefined],
    [join(int(1, 7), field(2)), Shape.of([])],
    [join(int(1, 7), field(2, field(1, field(2, "n")))), Shape.of(["n"])],
  ];
  for (const [bytes, shape] of cases) {
    assert.equal(hex(new TensorType("int64", shape).encode()), hex(bytes));
    assert.deepEqual(TensorType.decode(bytes), new TensorType("int64", shape));
  }
});

test("a type needs a valid dtype", () => {
  throwsCode(() => TensorType.decode(field(2)), "INVALID_DTYPE");
  throwsCode(() => TensorType.decode(int(1, 99)), "UNSUPPORTED");
});

test("check gives every way in which a tensor misses a type", () => {
  const type = new TensorType("int8", Shape.of(["n", "n", 3]));
  const codes = (tensor) => type.check(tensor).map(({ code }) => code);
  assert.deepEqual(codes(zeros("int8", 2, 2, 3)), []);
  assert.deepEqual(codes({ type: "int8", data: new Int8Array(), dims: [0, 0, 3] }), []);
  assert.deepEqual(codes(zeros("int8", 3)), ["INVALID_SHAPE"]);
  assert.deepEqual(codes(zeros("uint8", 2, 1, 4)), ["INVALID_DTYPE", "INVALID_SHAPE", "INVALID_SHAPE"]);
});

test("inputs leave out initializers, and what is no tensor has no type", () => {
  const text = ({ name, type }) => [name, type && `${type.dtype} ${type.shape}`];
  assert.deepEqual(opened.inputs.map(text), [
    ["ids", "int64 [batch, 4]"],
    ["mask", "bool [batch, ?]"],
  ]);
  assert.deepEqual(opened.outputs.map(text), [
    ["y", "float16 [...]"],
    ["list", null],
  ]);
});

test("good feeds pass, also one that overrides an initializer", () => {
  assert.deepEqual(opened.checkInputs(FEEDS), []);
  assert.deepEqual(opened.checkInputs({ ...FEEDS, bias: zeros("float32", 1).toOrt() }), []);
});

const BAD_FEEDS = {
  "a missing feed": [{ ids: undefined }, "NOT_FOUND", /"ids" is missing.*int64 \[batch, 4\]/],
  "an unknown feed": [{ idz: FEEDS.ids }, "NOT_FOUND", /"idz".*"ids", "mask"/],
  "a wrong dtype": [{ ids: zeros("int32", 2, 4) }, "INVALID_DTYPE", /"ids" is int32, but int64/],
  "a wrong rank": [{ ids: zeros("int64", 4) }, "INVALID_SHAPE", /"ids" has rank 1, but rank 2/],
  "a wrong size": [{ ids: zeros("int64", 2, 5) }, "INVALID_SHAPE", /"ids" has size 5 on axis 1, but 4/],
  "a name with two sizes": [
    { mask: zeros("bool", 3, 1) },
    "INVALID_SHAPE",
    /"mask" has size 3 on axis 0.*"batch" is 2.*"ids"/,
  ],
  "a mistyped override": [{ bias: zeros("int8", 1) }, "INVALID_DTYPE", /"bias"/],
};

for (const [name, [change, code, message]] of Object.entries(BAD_FEEDS)) {
  test(`${name} is reported with the input and the numbers`, () => {
    const found = opened.checkInputs({ ...FEEDS, ...change });
    assert.deepEqual(
      found.map((d) => [d.severity, d.code, d.tensor]),
      [["error", code, Object.keys(change)[0]]],
    );
    assert.match(found[0].message, message);
  });
}
