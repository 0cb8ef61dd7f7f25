// Models that several test files share.
import { encodeModel, floats, node, tensor, valueInfo } from "../../demo/onnx.mjs";

export const count = (length) => Array.from({ length }, (_, i) => i);

/** `codes` is [[-4, 0, 2], [6, 10, 127]] with scale 0.5 and zero point 2. */
export const REAL_CODES = [-3, -1, 0, 2, 4, 62.5];

export const basicGraph = {
  initializer: [
    floats("bias", [4], (i) => [0.001, -2, 0, 8][i]),
    floats("onnx::MatMul_7", [20, 30], (i) => i),
    tensor("codes", "int8", [2, 3], Int8Array.of(-4, 0, 2, 6, 10, 127)),
    floats("scale", [], () => 0.5),
    tensor("zero", "int8", [], Int8Array.of(2)),
  ],
  node: [
    node("MatMul", "/attention/query", ["x", "onnx::MatMul_7"]),
    node("DequantizeLinear", "/unpack", ["codes", "scale", "zero"]),
  ],
  input: [valueInfo("x", ["batch", 20])],
  output: [valueInfo("/attention/query_output", ["batch", 30])],
};

export const basic = encodeModel(basicGraph, { licence: "MIT" });
export const BASIC_NAMES = ["attention.weight", "bias", "codes", "scale", "zero"];

export const modelOf = (...initializer) => encodeModel({ initializer });

/** The bytes of a side file. */
export const side = (...values) => new Uint8Array(Float32Array.from(values).buffer);

export const POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:0123\nsize 12345\n";
