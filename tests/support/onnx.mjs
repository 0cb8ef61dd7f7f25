// Writes ONNX messages, without checking that they make sense.
import { DTYPES, pack } from "./dtypes.mjs";
import { field, float, int, join } from "./protobuf.mjs";

export const entry = (number, key, value) => field(number, field(1, key), field(2, String(value)));

/** A TensorProto. `data` is its raw bytes, or a plain list of values that need no rounding. `more` are further fields. */
export function tensor(name, dtype, dims, data, ...more) {
  const { id = dtype, bits, Values } = DTYPES[dtype] ?? {};
  const head = [dims.map((dim) => int(1, dim)), int(2, id), name !== "" && field(8, name)];
  if (!Array.isArray(data)) return join(head, data && field(9, data), more);
  if (dtype === "string")
    return join(
      head,
      data.map((text) => field(6, text)),
      more,
    );
  const raw = bits < 8 ? pack(data, bits) : Values.from(data, /int64/.test(dtype) ? BigInt : Number);
  return join(head, field(9, raw), more);
}

export const floats = (name, dims, values) => tensor(name, "float32", dims, Float32Array.from(values));

/** `keys` are location, offset and length. */
export function external(name, dtype, dims, keys) {
  const entries = Object.entries(keys).map(([key, value]) => entry(13, key, value));
  return tensor(name, dtype, dims, undefined, entries, int(14, 1));
}

export function sparse(values, indices, dims) {
  return join(values && field(1, values), indices && field(2, indices), ...dims.map((dim) => int(3, dim)));
}

/** A float32 SparseTensorProto with linear indices. */
export function sparseFloats(name, dims, positions, values) {
  const indices = tensor("", "int64", [positions.length], BigInt64Array.from(positions, BigInt));
  return sparse(floats(name, [values.length], values), indices, dims);
}

/** The fields of an attribute's value. A bare number stands for an integer. */
export const attribute = {
  float: (value) => [float(2, value), int(20, 1)],
  int: (value) => [int(3, value), int(20, 2)],
  string: (value) => [field(4, value), int(20, 3)],
  tensor: (value) => [field(5, value), int(20, 4)],
  graph: (value) => [field(6, graph(value)), int(20, 5)],
  floats: (values) => [values.map((value) => float(7, value)), int(20, 6)],
  ints: (values) => [values.map((value) => int(8, value)), int(20, 7)],
  strings: (values) => [values.map((value) => field(9, value)), int(20, 8)],
  sparse: (value) => [field(22, value), int(20, 11)],
};

/** `op` may have a domain before a colon. The node is named after its first output. */
export function node(op, inputs, outputs, attributes = {}) {
  const [opType, domain] = op.split(":").reverse();
  return join(
    inputs.map((name) => field(1, name)),
    outputs.map((name) => field(2, name)),
    field(3, `${outputs[0]}_node`),
    field(4, opType),
    Object.entries(attributes).map(([name, value]) =>
      field(5, field(1, name), typeof value === "number" ? attribute.int(value) : value),
    ),
    domain && field(7, domain),
  );
}

/** A ValueInfoProto. A dim is a size, a name or null, and without `dims` the rank is unknown. */
export function port(name, dtype, dims) {
  const dim = (size) => field(1, size !== null && (typeof size === "string" ? field(2, size) : int(1, size)));
  return join(field(1, name), field(2, field(1, int(1, DTYPES[dtype].id), dims && field(2, dims.map(dim)))));
}

export function graph({ nodes = [], tensors = [], sparse = [], inputs = [], outputs = [], more }) {
  const each = (number, messages) => messages.map((message) => field(number, message));
  return join(
    each(1, nodes),
    field(2, "graph"),
    each(5, tensors),
    each(11, inputs),
    each(12, outputs),
    each(15, sparse),
    more,
  );
}

export const MODEL_HEAD = join(int(1, 10), field(8, field(1, ""), int(2, 21)));

/** A ModelProto around the parts of a graph. `more` are further fields of the model. */
export const model = (parts, ...more) => join(MODEL_HEAD, field(7, graph(parts)), more);
