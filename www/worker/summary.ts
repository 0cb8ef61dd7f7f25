// What is said of a model as a whole.
import type { Model, ValueInfo } from "onnx-tensors";
import { totalsOf } from "../../report/bytes-by-module";

function describeValue({ name, type }: ValueInfo) {
  return { name, type: type ? `${type.dtype} ${type.shape.toString()}` : "not a tensor" };
}

export function summarize(model: Model) {
  return {
    metadata: model.metadata,
    inputs: model.inputs.map(describeValue),
    outputs: model.outputs.map(describeValue),
    totals: totalsOf(model.tensors),
    unresolved: model.tensors.filter((info) => info.unresolved !== null).length,
  };
}
