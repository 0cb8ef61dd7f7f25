// Several calls of the library as one task, with one progress bar.
import type { TaskOptions } from "onnx-tensors";

/** The share of the work from `from` to `to`. */
export const partOf = ({ signal, onProgress }: TaskOptions, from: number, to: number): TaskOptions => ({
  signal,
  onProgress: ({ done, total }) => onProgress?.({ done: from + ((to - from) * done) / (total || 1), total: 1 }),
});
