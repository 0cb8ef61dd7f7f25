// Models in as few bytes as the format allows, so that a small file holds very many parts.
import { tensor } from "../support/onnx.mjs";
import { field, int, join } from "../support/protobuf.mjs";

export const repeat = (piece, count) => Buffer.alloc(piece.length * count, piece);
export const times = (count, make) => join(Array.from({ length: count }, (_, i) => make(i)));

/** A sparse tensor that holds one value, at position 0. */
export const sparse = (name, dtype, dims, value) =>
  join(
    field(1, tensor(name, dtype, [1], value)),
    field(2, tensor("", "int64", [1], [0])),
    dims.map((size) => int(3, size)),
  );

// These three give fields of a graph.
export const initializer = (...parts) => field(5, tensor(...parts));
export const sparseInitializer = (...parts) => field(15, sparse(...parts));
export const node = (operator, inputs, output, ...more) =>
  field(
    1,
    inputs.map((name) => field(1, name)),
    output && field(2, output),
    field(4, operator),
    more,
  );

export const attribute = (name, ...fields) => field(5, field(1, name), fields);
export const nested = (depth, graph) =>
  depth ? nested(depth - 1, node("If", [], "", attribute("g", field(6, graph)))) : graph;
export const model = (...graph) => join(int(1, 10), field(7, graph));
