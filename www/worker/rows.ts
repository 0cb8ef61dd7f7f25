// A tensor as one line of a list. It is flat, which makes 50,000 of them cheap to send to the page.
import type { TensorInfo } from "onnx-tensors";
import { formatOf } from "../../report/bytes-by-module";
import { displayName, formatShape } from "../../report/format";
import { hasStoredValues } from "../../report/values";

export type Row = ReturnType<typeof toRow>;

function tagOf(info: TensorInfo): string {
  if (!hasStoredValues(info)) return "broken";
  if (info.unresolved !== null || info.problem) return "stored codes";
  return info.sparse ? "sparse" : "";
}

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
