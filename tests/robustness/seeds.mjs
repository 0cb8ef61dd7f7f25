// Small valid files of every kind, for fuzzing and random damage to start from.
import { DTYPES, sizeOf } from "../support/dtypes.mjs";
import { fixture, fromBase64 } from "../support/fixtures.mjs";
import {
  attribute,
  entry,
  external,
  floats,
  graph,
  model,
  node,
  port,
  sparse,
  sparseFloats,
  tensor,
} from "../support/onnx.mjs";
import { field, group, int, join, varints } from "../support/protobuf.mjs";
import { Random } from "../support/random.mjs";
import { linear, nbits, scattered } from "../support/weights.mjs";

const random = new Random("seeds");
const SHAPES = [[], [0, 3], [5], [3, 2, 7], [9, 9]];

/** In raw_data, or else in the dtype's own field, with each entry in range. */
function dense(dtype, shape, isRaw, name = "t") {
  const [{ bits }, size] = [DTYPES[dtype], sizeOf(shape)];
  if (dtype === "string")
    return tensor(
      name,
      dtype,
      shape,
      random.list(size, (i) => "aé".repeat(i % 3)),
    );
  const raw = random.bytes(Math.ceil((size * bits) / 8));
  if (isRaw) return tensor(name, dtype, shape, dtype === "bool" ? raw.map((byte) => byte & 1) : raw);
  const fixed = { float32: 4, complex64: 4, float64: 10, complex128: 10 }[dtype];
  if (fixed) return tensor(name, dtype, shape, undefined, field(fixed, raw));
  const most = dtype === "bool" ? 1 : 2 ** Math.min(bits - 1, 40);
  const entries = bits < 6 ? raw : random.list(size, () => random.int(/^int/.test(dtype) ? -most : 0, most - 1));
  return tensor(
    name,
    dtype,
    shape,
    undefined,
    field({ int64: 7, uint32: 11, uint64: 11 }[dtype] ?? 5, varints(entries)),
  );
}

export const DENSE = [
  ...Object.keys(DTYPES).flatMap((dtype) =>
    SHAPES.flatMap((shape) => [true, false].map((isRaw) => dense(dtype, shape, isRaw))),
  ),
  tensor(
    "pieces",
    "int16",
    [3],
    undefined,
    int(5, 1),
    group(20, int(5, 9)),
    field(12, "doc"),
    field(5, varints([2, -3])),
  ),
];

export const SPARSE = [
  ...[true, false].map((hasCoordinates) => scattered(random, [6, 5, 4], 0.2, hasCoordinates).graph.sparse[0]),
  ...Object.keys(DTYPES).map((dtype) =>
    sparse(dense(dtype, [3], random.int(0, 1)), tensor("", "int64", [3], [1, 8, 63]), [8, 8]),
  ),
  sparse(dense("float32", [2], true), tensor("", "int8", [2, 2], [0, 1, 2, 2]), [3, 3]),
  sparseFloats("vast", [2 ** 20, 2 ** 20], [7, 2 ** 39], [1, -1]),
];

const onnxShape = join(
  field(1, int(1, 3)),
  field(1, field(2, "batch"), field(3, "DATA_BATCH")),
  field(1),
  field(1, int(1, 1)),
);
export const SHAPE_MESSAGES = [
  onnxShape,
  join(int(1, 1), field(2, onnxShape)),
  join(field(2, int(1, -1), field(2, "time")), field(2, int(1, 5)), field(2)),
  int(3, 1),
];

const codes = tensor("w", "int8", [4, 6], random.bytes(24));
const parameters = [
  floats("one", [], [0.5]),
  floats("rows", [4], random.floats(4)),
  floats("columns", [6], random.floats(6)),
  tensor("z", "int8", [], [1]),
];
const around = (nodes, ...tensors) => model({ nodes, tensors: [codes, ...parameters, ...tensors] });
const moved = (operator, operand, attributes) =>
  around(
    [
      node(operator, ["w", "operand"], ["m"], attributes),
      node("DequantizeLinear", ["m", "columns"], ["y"], { axis: -1 }),
    ],
    tensor("operand", "int64", [operand.length], operand),
  );
const bias = tensor("b", "int32", [4], [1, 2, 3, 4]);

export const QUANTIZED = [
  ...Object.values(fixture("quantized")).map((recorded) => fromBase64(recorded.model)),
  ...["int2", "uint16", "int32", "float8e4m3fn", "float4e2m1"].map((dtype) =>
    model(linear(random, dtype, [3, 5, 4], { axis: 1, blockSize: 2 }).graph),
  ),
  ...["packed", "float"].map((zeros) =>
    model(nbits(random, [3, 40], { bits: 4, blockSize: 16, zeros, isIndexed: true }).graph),
  ),
  moved("Reshape", [2, -1, 6]),
  moved("Unsqueeze", [0]),
  moved("Squeeze", []),
  moved("Gather", [1, 2], { axis: 0 }),
  moved("Flatten", [], { axis: 1 }),
  moved("Transpose", [], { perm: attribute.ints([0, 1]) }),
  around([node("QLinearConv", ["x", "one", "z", "w", "rows", "", "one", "z", "b"], ["y"])], bias),
  around(
    [
      node("com.microsoft:QGemm", ["x", "one", "z", "w", "rows", "", "b"], ["y"], {
        transB: 1,
        alpha: attribute.float(2),
      }),
    ],
    bias,
  ),
  around([node("QLinearMatMul", ["x", "one", "z", "w", "columns", "z"], ["y"])]),
  around([node("DequantizeLinear", ["z", "one"], ["s"]), node("DequantizeLinear", ["w", "s"], ["y"])]),
  around(
    ["one", "same"].map((scale) => node("DequantizeLinear", ["w", scale], [`by ${scale}`])),
    floats("same", [6], Array(6).fill(0.5)),
  ),
  model({
    tensors: [codes, ...parameters],
    more: field(14, field(1, "w"), entry(2, "SCALE_TENSOR", "one"), entry(2, "ZERO_POINT_TENSOR", "z")),
  }),
  model({
    tensors: parameters,
    sparse: [sparse(tensor("w", "int8", [2], [3, 4]), tensor("", "int64", [2], [1, 9]), [4, 6])],
    nodes: [node("DequantizeLinear", ["w", "columns", ""], ["y"])],
  }),
];

const constant = (name, value) => node("Constant", [], [name], { [name]: value });
const constants = [
  constant("value", attribute.tensor(dense("int64", [70], false))),
  constant("sparse_value", attribute.sparse(SPARSE[0])),
  constant("value_int", 3),
  constant("value_ints", attribute.ints([1, -2])),
  constant("value_floats", attribute.floats([1, 2])),
  constant("value_string", attribute.string("a")),
  constant("value_strings", attribute.strings(["a", ""])),
];

export const MODELS = [
  model(
    { nodes: constants, inputs: [port("x", "float32", ["batch", 3, null])], outputs: [port("y", "int64")] },
    entry(14, "key", "value"),
  ),
  model({
    nodes: [node("If", ["x"], ["y"], { then_branch: attribute.graph({ nodes: constants, tensors: [codes] }) })],
  }),
  model({}, field(25, field(1, "f"), field(7, constants[0])), field(20, field(1, graph({ tensors: [codes] })))),
  model({
    tensors: [external("e", "float32", [4, 4], { location: "data/side.bin", offset: 8, length: 64 })],
    sparse: SPARSE.slice(0, 2),
  }),
  ...Object.keys(DTYPES).map((dtype) =>
    model({ tensors: [dense(dtype, [9, 9], true, "raw"), dense(dtype, [5, 33], false, "typed")] }),
  ),
];
