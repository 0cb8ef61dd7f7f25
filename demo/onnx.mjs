// Writes small ONNX models for the viewer's samples and tests, without using the package.
import proto from "onnx-proto";

const { onnx } = proto;

/** @typedef {import("onnx-proto").onnx.ITensorProto} TensorProto */
/** @typedef {import("onnx-proto").onnx.IGraphProto} GraphProto */

export const DATA_TYPES = {
  float32: 1,
  uint8: 2,
  int8: 3,
  int32: 6,
  int64: 7,
  string: 8,
  bool: 9,
  float16: 10,
  float64: 11,
  uint64: 13,
  complex64: 14,
  bfloat16: 16,
  float8e4m3fn: 17,
};

/**
 * @param {string} name
 * @param {keyof typeof DATA_TYPES} dtype
 * @param {number[]} dims
 * @param {ArrayBufferView | string[]} data
 * @returns {TensorProto}
 */
export function tensor(name, dtype, dims, data) {
  const payload = Array.isArray(data)
    ? { stringData: data.map((text) => Buffer.from(text)) }
    : { rawData: new Uint8Array(data.buffer, data.byteOffset, data.byteLength) };
  return { name, dataType: DATA_TYPES[dtype], dims, ...payload };
}

/**
 * A float32 tensor from a function of the row-major position.
 * @param {string} name
 * @param {number[]} dims
 * @param {(position: number) => number} valueAt
 */
export function floats(name, dims, valueAt) {
  const length = dims.reduce((count, size) => count * size, 1);
  return tensor(
    name,
    "float32",
    dims,
    Float32Array.from({ length }, (_, position) => valueAt(position)),
  );
}

/**
 * A float32 tensor whose data is in a side file.
 * @param {string} name
 * @param {number[]} dims
 * @param {string} location
 * @returns {TensorProto}
 */
export function external(name, dims, location, offset = 0) {
  const length = dims.reduce((count, size) => count * size, 4);
  const externalData = Object.entries({ location, offset, length }).map(([key, value]) => ({
    key,
    value: String(value),
  }));
  return { name, dataType: DATA_TYPES.float32, dims, dataLocation: 1, externalData };
}

/**
 * @param {string} name
 * @param {number[]} dims
 * @param {[position: number, value: number][]} entries ascending
 */
export function sparse(name, dims, entries) {
  return {
    dims,
    values: tensor(
      name,
      "float32",
      [entries.length],
      Float32Array.from(entries, ([, value]) => value),
    ),
    indices: tensor(
      "",
      "int64",
      [entries.length],
      BigInt64Array.from(entries, ([position]) => BigInt(position)),
    ),
  };
}

/**
 * A node whose one output is named after it.
 * @param {string} opType
 * @param {string} name
 * @param {string[]} input
 * @param {Record<string, number>} [integers] its attributes
 */
export function node(opType, name, input, integers = {}, domain = "") {
  const attribute = Object.entries(integers).map(([key, i]) => ({
    name: key,
    i,
    type: onnx.AttributeProto.AttributeType.INT,
  }));
  return { opType, name, input, output: [`${name}_output`], attribute, domain };
}

/**
 * A float32 input or output.
 * @param {string} name
 * @param {(number | string)[]} dims
 */
export function valueInfo(name, dims) {
  const dim = dims.map((size) => (typeof size === "string" ? { dimParam: size } : { dimValue: size }));
  return { name, type: { tensorType: { elemType: DATA_TYPES.float32, shape: { dim } } } };
}

/**
 * @param {GraphProto} graph
 * @param {Record<string, string>} [properties]
 */
export function encodeModel(graph, properties = {}) {
  return onnx.ModelProto.encode({
    irVersion: 10,
    producerName: "onnx-tensors",
    opsetImport: [{ domain: "", version: 21 }],
    metadataProps: Object.entries(properties).map(([key, value]) => ({ key, value })),
    graph: { name: "main", ...graph },
  }).finish();
}
