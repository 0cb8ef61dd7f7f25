import { abortable } from "../base/task.js";

/**
 * Work that concurrent calls wait for together, and that is done once. A failure is not kept. If
 * the call that started it aborts, another starts it anew, so that no call's signal stops another.
 */
export class SharedWork<T> {
  #running: { readonly result: Promise<T>; readonly signal?: AbortSignal } | undefined;

  async get(start: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    for (;;) {
      const running = (this.#running ??= { result: start(), signal });
      running.result.catch(() => {
        if (this.#running === running) this.#running = undefined;
      });
      try {
        return await abortable(running.result, signal);
      } catch (error) {
        if (signal?.aborted || !running.signal?.aborted) throw error;
      }
    }
  }
}
