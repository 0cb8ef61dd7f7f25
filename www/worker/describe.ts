// A tensor's facts, with its quantization in plain words.
import type { QuantizationInfo, TaskOptions, TensorInfo } from "onnx-tensors";
import { formatFigure, plural } from "../../report/format";
import type { TensorKey } from "../protocol";
import { product } from "../../report/shapes";
import { modelOf } from "./models";
import { consumerLabel } from "./rows";
import { statistics } from "./values";

function schemeSentence({ scheme, bits, granularity, axis, blockSize, source }: QuantizationInfo): string {
  const spread = {
    tensor: "one scale for the whole tensor",
    axis: `one scale for each index of axis ${axis}`,
    block: `one scale for each block of ${blockSize} values${axis === null ? "" : ` along axis ${axis}`}`,
  }[granularity];
  return `${bits}-bit ${scheme} quantization (${source}), with ${spread}.`;
}

async function parameterText(key: TensorKey, task: TaskOptions): Promise<string> {
  try {
    const { count, minText, maxText } = await statistics({ ...key, stored: false }, task);
    if (minText === null) return count === 0 ? "empty" : "not finite";
    if (minText !== maxText) return `${plural(count, "value")} from ${minText} to ${maxText}`;
    return count === 1 ? minText : `${minText} throughout`;
  } catch {
    // The stored values can still be shown, and reading the real ones says what is wrong.
    task.signal?.throwIfAborted();
    return "unreadable";
  }
}

async function explain(model: number, info: TensorInfo, quantization: QuantizationInfo, task: TaskOptions) {
  const { scheme, scaleIds, scaleFactor, zeroPointId, defaultZeroPoint, bits } = quantization;
  const parameters: { label: string; text: string; id?: number }[] = [];
  for (const id of scaleIds) {
    parameters.push({
      label: parameters.length > 0 ? "times" : "Scale",
      text: await parameterText({ model, id }, task),
      id,
    });
  }
  if (scaleFactor !== 1)
    parameters.push({ label: scaleIds.length > 0 ? "times" : "Scale", text: formatFigure(scaleFactor, 7) });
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
  const formula = `real = ${scheme === "linear" ? "(stored − zero point)" : `${scheme} table[stored]`} × scale`;
  return { sentence: schemeSentence(quantization), formula, parameters };
}

export async function describe({ model, id }: TensorKey, task: TaskOptions) {
  const info = modelOf(model).tensor(id);
  return {
    info,
    consumers: info.consumers.map(consumerLabel),
    quantization: info.quantization && (await explain(model, info, info.quantization, task)),
  };
}
