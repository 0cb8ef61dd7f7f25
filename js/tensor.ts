// `onnx-tensors/tensor`: tensors, shapes and types, without models.
export { useWasmModule } from "./engine/engine.js";
export { TensorError } from "./base/errors.js";
export type { Diagnostic, ErrorCode, ErrorFacts, Problem } from "./base/errors.js";
export { Shape } from "./shape/shape.js";
export type { Dim, DimLike, ShapeFormat } from "./shape/shape.js";
export { TensorType } from "./shape/tensor-type.js";
export type { Overview, Stats, StatsOptions } from "./tensor/analysis.js";
export type { Decoder } from "./tensor/decoder.js";
export { parseDelimitedSparseTensors } from "./tensor/delimited.js";
export type { DType, Values } from "./tensor/dtypes.js";
export type { MemoryFormat } from "./tensor/memory-format.js";
export type { OrtTensorData, OrtTensorLike } from "./tensor/ort.js";
export type { LinearQuantization } from "./tensor/quantization.js";
export type { Slice } from "./tensor/slice.js";
export { parseSparseTensor, parseTensor, SparseTensor, Tensor } from "./tensor/tensor.js";
export type { TensorOptions } from "./tensor/build.js";
export type { Bytes } from "./base/bytes.js";
