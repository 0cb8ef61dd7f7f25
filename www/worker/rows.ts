// A tensor as one line of a list. It is flat, which makes 50,000 of them cheap to send to the page.
import type { TensorInfo } from "onnx-tensors";
import { displayName, formatShape } from "../../report/format";
import { formatOf, tagOf } from "../../report/tensor-facts";

export type Row = ReturnType<typeof toRow>;

export function toRow(info: TensorInfo) {
  return {
    name: info.name,
    label: displayName(info.label),
    format: formatOf(info),
    shape: formatShape(info.logicalShape),
    bytes: info.byteLength,
    tag: tagOf(info),
  };
}
