import assert from "node:assert/strict";
import { test } from "node:test";
import { Shape } from "onnx-tensors";
import { throwsCode } from "../support/assertions.mjs";
import { field, hex, int, join } from "../support/protobuf.mjs";
import { Random } from "../support/random.mjs";

const { of } = Shape;
const sizes = (shape) => shape?.dims?.map((dim) => dim.size) ?? shape?.dims;

/** Undefined where there is no such shape. */
function attempt(a, method, b) {
  try {
    return a?.[method](b);
  } catch (error) {
    assert.equal(error.code, "INVALID_SHAPE");
    return undefined;
  }
}

function forRandomShapes(seed, check) {
  const random = new Random(seed);
  const dim = () => random.pick([0, 1, 1, 3, 3, 2 ** 40, null, null, "n", "m"]);
  const shape = () => of(random.float() < 0.1 ? null : random.list(random.int(0, 3), dim));
  for (let round = 0; round < 1500; round++) check(shape(), shape(), shape());
}

test("a shape tells its dims, rank, size and text", () => {
  const shape = of(["batch", 3, -1, { size: 224, denotation: "DATA_FEATURE" }]);
  const dims = [
    { size: null, name: "batch" },
    { size: 3, name: null },
    { size: null, name: null },
  ];
  assert.deepEqual(shape.dims, [...dims, { size: 224, name: null, denotation: "DATA_FEATURE" }]);
  const facts = [shape, of(null), of([]), of([2, 3]), of([2 ** 40, 2 ** 40])].map((s) => [s.rank, s.size, String(s)]);
  assert.deepEqual(facts, [
    [4, null, "[batch, 3, ?, 224]"],
    [null, null, "[...]"],
    [0, 1, "[]"],
    [2, 6, "[2, 3]"],
    [2, null, "[1099511627776, 1099511627776]"],
  ]);
});

test("edits give new shapes and leave the old one alone", () => {
  const shape = of([2, "n"]);
  const edits = [
    shape.with(-1, 5),
    shape.insert(0, null),
    shape.insert(-1, 7),
    shape.remove(0),
    shape.concat(shape),
    shape.concat(of(null)),
    shape,
  ];
  assert.deepEqual(edits.map(String), ["[2, 5]", "[?, 2, n]", "[2, n, 7]", "[n]", "[2, n, 2, n]", "[...]", "[2, n]"]);
  assert.throws(() => (shape.dims[0].size = 9), TypeError);
  throwsCode(() => of(null).insert(0, 1), "INVALID_SHAPE", /unknown rank/);
});

test("in a merge a size beats a name, the first name stays, and 1 does not stretch", () => {
  assert.equal(String(of(["a", "b", null, 4]).merge(of([2, "c", "d", null]))), "[2, b, d, 4]");
  throwsCode(() => of([1]).merge(of([3])), "INVALID_SHAPE", /\[1\].*\[3\]/);
  throwsCode(() => of([1]).merge(of([1, 1])), "INVALID_SHAPE");
});

test("broadcasting follows NumPy, and ONNX for unknown dims", () => {
  assert.equal(String(of([8, 1, 6, 1]).broadcast(of([7, 1, 0]))), "[8, 7, 6, 0]");
  assert.equal(String(of(["n", "n", "n", "n"]).broadcast(of([1, 5, "n", "m"]))), "[n, 5, n, ?]");
  assert.equal(of([2]).broadcast(of(null)).rank, null);
  throwsCode(() => of([0]).broadcast(of([5])), "INVALID_SHAPE");
});

test("merging is idempotent, commutative and associative, with unknown rank as its identity", () => {
  forRandomShapes("merge", (a, b, c) => {
    assert.ok(a.merge(a).equals(a) && a.merge(of(null)).equals(a) && of(null).merge(a).equals(a));
    const [ab, bc] = [attempt(a, "merge", b), attempt(b, "merge", c)];
    assert.deepEqual(sizes(ab), sizes(attempt(b, "merge", a)));
    assert.deepEqual(attempt(ab, "merge", c)?.dims, bc && attempt(a, "merge", bc)?.dims);
  });
});

test("shapes are compatible unless their ranks or two known sizes differ", () => {
  forRandomShapes("compatible", (a, b) => {
    const agrees = (size, axis) => size === null || [null, size].includes(b.dims[axis].size);
    assert.equal(a.isCompatibleWith(b), !a.dims || !b.dims || (a.rank === b.rank && sizes(a).every(agrees)));
  });
});

test("broadcasting is idempotent, commutative and associative, with the scalar as its identity", () => {
  forRandomShapes("broadcast", (a, b, c) => {
    assert.ok(a.broadcast(a).equals(a) && a.broadcast(of([])).equals(a));
    const [ab, bc] = [attempt(a, "broadcast", b), attempt(b, "broadcast", c)];
    assert.deepEqual(ab?.dims, attempt(b, "broadcast", a)?.dims);
    if (a.dims && c.dims) assert.deepEqual(attempt(ab, "broadcast", c)?.dims, bc && attempt(a, "broadcast", bc)?.dims);
  });
});

test("both wire formats and an edit's inverse give the shape back", () => {
  forRandomShapes("round trip", (shape) => {
    assert.deepEqual(Shape.decode(shape.encode("tensorflow"), "tensorflow").dims, shape.dims);
    if (!shape.dims) return;
    assert.deepEqual(Shape.decode(shape.encode()).dims, shape.dims);
    assert.deepEqual(shape.insert(shape.rank >> 1, 9).remove(shape.rank >> 1).dims, shape.dims);
  });
});

test("ONNX's format writes size 0 out, keeps denotations and has no unknown rank", () => {
  const bytes = join(field(1, int(1, 0)), field(1), field(1, field(2, "n"), field(3, "DATA_BATCH")));
  const shape = of([0, null, { name: "n", denotation: "DATA_BATCH" }]);
  assert.equal(hex(shape.encode()), hex(bytes));
  assert.ok(Shape.decode(bytes).equals(shape) && !shape.equals(of([0, null, "n"])));
  throwsCode(() => of(null).encode(), "INVALID_SHAPE");
});

test("in ONNX's format a negative size is unknown, an empty name is none, and the last of the two wins", () => {
  const bytes = join(field(1, int(1, -1)), field(1, field(2)), field(1, int(1, 3), field(2, "n")), int(9, 1));
  assert.equal(String(Shape.decode(bytes)), "[?, ?, n]");
  throwsCode(() => Shape.decode(bytes.subarray(0, 5)), "TRUNCATED");
});

test("TensorFlow's format omits size 0, writes -1, and has room for a size with a name", () => {
  const bytes = join(field(2), field(2, int(1, -1)), field(2, int(1, 4), field(2, "n")));
  const shape = of([0, null, { size: 4, name: "n" }]);
  assert.deepEqual(
    [shape, of(null), of([])].map((s) => hex(s.encode("tensorflow"))),
    [hex(bytes), "1801", ""],
  );
  assert.ok(Shape.decode(bytes, "tensorflow").equals(shape));
  for (const bad of [field(2, int(1, -2)), join(field(2), int(3, 1))])
    throwsCode(() => Shape.decode(bad, "tensorflow"), "INVALID_SHAPE");
});
