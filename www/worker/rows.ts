// A tensor as one line of the table. It is flat, which makes 50,000 of them cheap to send to the page.
import type { QuantizationInfo, TensorInfo } from "onnx-tensors";
import { formatShape } from "../../report/format";
import { product } from "../../report/shapes";

export type Row = ReturnType<typeof toRow>;

function quantizationLabel({ scheme, bits, granularity, axis, blockSize }: QuantizationInfo): string {
  const spread = { tensor: "per tensor", axis: `on axis ${axis}`, block: `blocks of ${blockSize}` }[granularity];
  return `${scheme === "linear" ? `${bits}-bit` : scheme} ${spread}`;
}

export function consumerLabel({ node, opType }: TensorInfo["consumers"][number]): string {
  return node.includes(opType) ? node : node ? `${node} (${opType})` : opType;
}

export function toRow(info: TensorInfo) {
  return {
    name: info.name,
    dtype: info.dtype ?? "unknown",
    shape: formatShape(info.shape),
    elements: product(info.shape),
    bytes: info.byteLength,
    quantization: info.quantization ? quantizationLabel(info.quantization) : "",
    node: info.consumers.map(consumerLabel).join(", "),
    tag: info.problem ? "broken" : info.sparse ? "sparse" : "",
  };
}
