// What uses a tensor and how it is quantized, in words.
import type { QuantizationInfo, TensorInfo } from "onnx-tensors";

export const consumerText = ({ node, opType }: TensorInfo["consumers"][number]): string =>
  node.includes(opType) ? node : node ? `${node} (${opType})` : opType;

export function schemeSentence({ scheme, bits, granularity, axis, blockSize, source }: QuantizationInfo): string {
  const spread = {
    tensor: "one scale for the whole tensor",
    axis: `one scale for each index of axis ${axis}`,
    block: `one scale for each block of ${blockSize} values${axis === null ? "" : ` along axis ${axis}`}`,
  }[granularity];
  return `${bits}-bit ${scheme} quantization (${source}), with ${spread}.`;
}
