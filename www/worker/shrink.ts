// Plans and writes a smaller copy of a model. The writer is loaded on first use.
import type { Model, TaskOptions } from "onnx-tensors";
import type { Draft, WeightFormat } from "onnx-tensors/write";
import { changeLines, draftBytes, leastBytesOf } from "../../report/draft";
import { blobOf } from "./exports";
import { modelOf } from "./models";

export interface Shrinking {
  model: number;
  /** A format, or a size in bytes. */
  goal: WeightFormat | number;
  /** The ids of the weights that stay as they are. */
  kept: number[];
  name: string;
}

/** Saving takes the draft whose size is on screen. */
const latestDrafts = new WeakMap<Model, { key: string; draft: Draft }>();

async function draftOf(shrinking: Shrinking, task: TaskOptions): Promise<Draft> {
  const { goal, kept, name } = shrinking;
  const [model, key] = [modelOf(shrinking.model), JSON.stringify(shrinking)];
  const latest = latestDrafts.get(model);
  if (latest?.key === key) return latest.draft;
  const [{ rewrite }, ids] = [await import("onnx-tensors/write"), new Set(kept)];
  const options = typeof goal === "number" ? { maxBytes: goal } : { weights: goal };
  const draft = await rewrite(model, { ...task, ...options, name, keep: ({ id }) => ids.has(id) });
  latestDrafts.set(model, { key, draft });
  return draft;
}

/** Gives the least size instead, if the goal is below that. */
export async function planShrinking(shrinking: Shrinking, task: TaskOptions) {
  try {
    const draft = await draftOf(shrinking, task);
    return {
      bytes: draftBytes(draft),
      lines: changeLines(draft),
      changed: new Map(draft.changed.map(({ tensor, ...change }) => [tensor.id, change])),
      skipped: new Map(draft.skipped.map(({ tensor, reason }) => [tensor.id, reason])),
    };
  } catch (error) {
    return { leastBytes: leastBytesOf(error, Number(shrinking.goal)) };
  }
}

/** The model, and then any side file. */
export async function shrunkFiles(shrinking: Shrinking, task: TaskOptions): Promise<File[]> {
  const files: File[] = [];
  for (const { name, stream } of (await draftOf(shrinking, task)).files)
    files.push(new File([await blobOf(stream(task))], name));
  return files;
}
