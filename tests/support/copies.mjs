// A checkpoint and its exports, for comparisons. A weight is `{ shape, values }`.
import { compareModels, openModel } from "onnx-tensors";
import { floats, model, node, tensor } from "./onnx.mjs";
import { field, join } from "./protobuf.mjs";
import { safetensors } from "./safetensors.mjs";

const sizeOf = (shape) => shape.reduce((count, size) => count * size, 1);

export const weightMaker =
  (random) =>
  (...shape) => ({ shape, values: random.floats(sizeOf(shape)) });

export const mapped = ({ shape, values }, change) => ({ shape, values: values.map(change) });

/** NumPy's `transpose`. */
export function permuted({ shape, values }, order = shape.map((_, axis) => axis).reverse()) {
  const sizes = order.map((axis) => shape[axis]);
  const at = (index) =>
    order.reduce((sum, axis, i) => {
      return sum + (Math.floor(index / sizeOf(sizes.slice(i + 1))) % sizes[i]) * sizeOf(shape.slice(axis + 1));
    }, 0);
  return { shape: sizes, values: values.map((_, index) => values[at(index)]) };
}

/** Joins weights along their first axis. */
export const joined = (...parts) => ({
  shape: parts[0].shape.with(
    0,
    parts.reduce((rows, { shape }) => rows + shape[0], 0),
  ),
  values: Float32Array.from(parts.flatMap(({ values }) => [...values])),
});

export const reshaped = ({ values }, ...shape) => ({ shape, values });

export const checkpoint = (weights) =>
  safetensors(Object.entries(weights).map(([name, { shape, values }]) => [name, "F32", shape, values]));

/**
 * A chain of nodes as PyTorch's TorchScript exporter names them. Each layer is a module, an operator and its weights,
 * which get counters. One with `scale` is stored as int8, and one with `dtype` as its `bytes`.
 */
export function exported(...layers) {
  const [nodes, tensors] = [[], []];
  for (const [index, [module, operator, ...weights]] of layers.entries()) {
    const names = weights.map(({ shape, values, scale, dtype, bytes }, input) => {
      const name = `onnx::${operator}_${100 * index + input}`;
      if (dtype) tensors.push(tensor(name, dtype, shape, bytes));
      else if (!scale) tensors.push(floats(name, shape, values));
      else {
        const codes = Int8Array.from(values, (value) => Math.max(-127, Math.min(127, Math.round(value / scale))));
        tensors.push(tensor(`${name}_quantized`, "int8", shape, codes), floats(`${name}_scale`, [], [scale]));
        nodes.push(node("DequantizeLinear", [`${name}_quantized`, `${name}_scale`], [name]));
      }
      return name;
    });
    const inputs = [`x${index}`, ...names].map((name) => field(1, name));
    nodes.push(join(inputs, field(2, `x${index + 1}`), field(3, `/${module}/${operator}`), field(4, operator)));
  }
  return model({ nodes, tensors });
}

export const compared = async (reference, candidate, options) =>
  compareModels(await openModel(reference), await openModel(candidate), options);

/** Such as "different: lost", with the kind of the gravest finding that is no note. */
export async function judged(reference, candidate, options) {
  const { result, findings } = (await compared(reference, candidate, options)).verdict;
  const [gravest] = findings.filter((finding) => finding.result !== "note");
  return gravest ? `${result}: ${gravest.kind}` : result;
}
