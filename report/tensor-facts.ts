// How a tensor is stored and what uses it, in words.
import type { QuantizationInfo, TensorInfo } from "onnx-tensors";
import { hasStoredValues, whyNoRealValues } from "./values";

/** Such as "float32", "4-bit", "nf4", or "int8 codes" where its real values are unknown. */
export function formatOf({ dtype, quantization, unresolved }: TensorInfo): string {
  if (unresolved !== null) return `${dtype} codes`;
  if (!quantization || dtype?.includes("float")) return dtype ?? "unknown";
  return quantization.scheme === "linear" ? `${quantization.bits}-bit` : quantization.scheme;
}

/** What a list marks it as. */
export function tagOf(info: TensorInfo): "broken" | "stored codes" | "sparse" | "" {
  if (!hasStoredValues(info)) return "broken";
  if (whyNoRealValues(info) !== undefined) return "stored codes";
  return info.sparse ? "sparse" : "";
}

export const sideLocations = ({ tensors }: { tensors: readonly TensorInfo[] }): Set<string> =>
  new Set(tensors.flatMap(({ external }) => external?.location ?? []));

export const consumerText = ({ node, opType }: { node: string; opType: string }): string =>
  node.includes(opType) ? node : node ? `${node} (${opType})` : opType;

export function schemeSentence({ scheme, bits, granularity, axis, blockSize, source }: QuantizationInfo): string {
  const spread = {
    tensor: "one scale for the whole tensor",
    axis: `one scale for each index of axis ${axis}`,
    block: `one scale for each block of ${blockSize} values${axis === null ? "" : ` along axis ${axis}`}`,
  }[granularity];
  return `${bits}-bit ${scheme} quantization (${source}), with ${spread}.`;
}
