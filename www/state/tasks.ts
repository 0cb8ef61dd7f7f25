// Keeps track of work in progress, so that whatever takes long is shown and can be cancelled.
import { signal, type Signal } from "@preact/signals";
import type { TaskOptions } from "onnx-tensors";
import { toFailure, type Failure } from "../protocol";

/** Quicker work would only make the list flicker. */
const SHOW_AFTER_MS = 250;

interface SlowTask {
  id: number;
  label: string;
  /** From 0 to 1, once it is known. */
  share: Signal<number | undefined>;
  cancel: () => void;
}

export type Work<T> = (task: TaskOptions) => Promise<T>;

/** All are absent while the work runs. */
export interface Outcome<T> {
  value?: T;
  failure?: Failure;
  isCancelled?: boolean;
}

export const slowTasks = signal<SlowTask[]>([]);
let lastId = 0;

export async function runTask<T>(
  label: string,
  work: Work<T>,
  controller = new AbortController(),
): Promise<Outcome<T>> {
  const task: SlowTask = { id: ++lastId, label, share: signal(), cancel: () => controller.abort() };
  const timer = setTimeout(() => (slowTasks.value = [...slowTasks.value, task]), SHOW_AFTER_MS);
  try {
    const value = await work({
      signal: controller.signal,
      onProgress: ({ done, total }) => (task.share.value = done > 0 ? done / total : undefined),
    });
    return { value };
  } catch (error) {
    return controller.signal.aborted ? { isCancelled: true } : { failure: toFailure(error) };
  } finally {
    clearTimeout(timer);
    if (slowTasks.value.includes(task)) slowTasks.value = slowTasks.value.filter((other) => other !== task);
  }
}

/** A place for one task at a time: starting another cancels it. */
export class Lane {
  #controller?: AbortController;

  run<T>(label: string, work: Work<T>): Promise<Outcome<T>> {
    this.cancel();
    return runTask(label, work, (this.#controller = new AbortController()));
  }

  cancel() {
    this.#controller?.abort();
  }
}
