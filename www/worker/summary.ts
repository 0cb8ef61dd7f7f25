// What is said of a model as a whole.
import type { Model, ValueInfo } from "onnx-tensors";
import { product } from "../../report/shapes";

function describeValue({ name, type }: ValueInfo) {
  return { name, type: type ? `${type.dtype} ${type.shape.toString()}` : "not a tensor" };
}

function totalsByDtype(model: Model) {
  const totals = new Map<string, { dtype: string; tensors: number; parameters: number; bytes: number }>();
  for (const info of model.tensors) {
    const dtype = info.dtype ?? "unknown";
    const total = totals.get(dtype) ?? { dtype, tensors: 0, parameters: 0, bytes: 0 };
    total.tensors += 1;
    total.parameters += info.sparse?.nnz ?? product(info.logicalShape);
    total.bytes += info.byteLength;
    totals.set(dtype, total);
  }
  return [...totals.values()].sort((a, b) => b.bytes - a.bytes);
}

export function summarize(model: Model) {
  return {
    metadata: model.metadata,
    inputs: model.inputs.map(describeValue),
    outputs: model.outputs.map(describeValue),
    totals: totalsByDtype(model),
    bytes: model.tensors.reduce((sum, info) => sum + info.byteLength, 0),
    quantized: model.tensors.filter((info) => info.quantization).length,
  };
}
