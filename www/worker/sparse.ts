// Lists the entries that a sparse tensor stores.
import type { TaskOptions } from "onnx-tensors";
import type { TensorKey } from "../protocol";
import type { Span } from "../../report/shapes";
import { modelOf, remembered } from "./models";
import { valueTexts } from "../../report/number-text";

/** Scrolling asks for the same tensor again and again. */
const load = ({ model, id }: TensorKey, task: TaskOptions) =>
  remembered(model, "entries", id, async () => {
    const sparse = await modelOf(model).readSparse(id, task);
    return { sparse, coordinates: sparse.coordinates() };
  });

export async function sparseEntries({ tensor, span }: { tensor: TensorKey; span: Span }, task: TaskOptions) {
  const { sparse, coordinates } = await load(tensor, task);
  const rank = sparse.shape.length;
  const entries = valueTexts(sparse.values.slice([span]).values(), sparse.dtype).map((text, offset) => {
    const start = (span[0] + offset) * rank;
    return { index: Array.from(coordinates.subarray(start, start + rank), Number), text };
  });
  return { start: span[0], entries };
}
