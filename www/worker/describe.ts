// A tensor's facts, and what its scales and zero points hold.
import type { TaskOptions } from "onnx-tensors";
import { formatCount, formatFigure, plural } from "../../report/format";
import type { TensorKey } from "../protocol";
import { product } from "../../report/shapes";
import { modelOf } from "./models";
import { statistics } from "./values";

export const tensorInfo = ({ model, id }: TensorKey) => modelOf(model).tensor(id);

async function parameterText(key: TensorKey, task: TaskOptions): Promise<string> {
  try {
    const { count, least, greatest, nans, infinities } = await statistics({ ...key, stored: false }, task);
    if (!least || !greatest) return count === 0 ? "empty" : "not finite";
    const nonFinite = nans + infinities;
    const range = `${plural(count - nonFinite, "value")} from ${least.text} to ${greatest.text}`;
    if (nonFinite > 0) return `${range}, and ${formatCount(nonFinite)} NaN or infinite`;
    if (least.text !== greatest.text) return range;
    return count === 1 ? least.text : `${least.text} throughout`;
  } catch {
    // The stored values can still be shown, and reading the real ones says what is wrong.
    task.signal?.throwIfAborted();
    return "unreadable";
  }
}

export async function quantizationParameters(key: TensorKey, task: TaskOptions) {
  const [{ model }, info] = [key, tensorInfo(key)];
  if (!info.quantization) return [];
  const { scheme, scaleIds, scaleFactor, zeroPointId, defaultZeroPoint, bits } = info.quantization;
  const parameters: { label: string; text: string; id?: number }[] = [];
  const factor = (text: string, id?: number) => parameters.push({ label: parameters[0] ? "times" : "Scale", text, id });
  for (const id of scaleIds) factor(await parameterText({ model, id }, task), id);
  if (scaleFactor !== 1) factor(formatFigure(scaleFactor, 7));
  if (zeroPointId !== null) {
    // Bytes that hold several zero points each have no meaningful range.
    const isPacked =
      product(info.shape) < product(info.logicalShape) && modelOf(model).tensor(zeroPointId).dtype === info.dtype;
    const text = isPacked
      ? `one for each scale, packed in ${bits} bits`
      : await parameterText({ model, id: zeroPointId }, task);
    parameters.push({ label: "Zero point", text, id: zeroPointId });
  } else if (scheme === "linear") {
    parameters.push({ label: "Zero point", text: String(defaultZeroPoint) });
  }
  return parameters;
}
