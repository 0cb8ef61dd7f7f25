import { onAbort } from "./signals.js";
import { signalOf, Task, type TaskOptions } from "./task.js";

/** The chunks of a stream, which is cancelled if it is left early. Safari cannot iterate streams itself. */
export async function* chunksOf<T>(stream: ReadableStream<T>): AsyncGenerator<T> {
  const reader = stream.getReader();
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
  } finally {
    reader.cancel().catch(() => undefined);
    reader.releaseLock();
  }
}

/** A stream of what `produce` yields, made as it is read. Cancelling it aborts the task. */
export function taskStream(
  options: TaskOptions,
  total: number,
  produce: (task: Task) => AsyncGenerator<Uint8Array>,
): ReadableStream<Uint8Array<ArrayBuffer>> {
  const [signal, stop] = [signalOf(options), new AbortController()];
  const task = Task.start({ signal: stop.signal, onProgress: options.onProgress }, total);
  const chunks = produce(task);
  let release: (() => void) | undefined;
  const finish = (): void => {
    release?.();
    stop.abort(signal?.reason);
    chunks.return(undefined).catch(() => undefined);
  };
  const source: UnderlyingDefaultSource<Uint8Array<ArrayBuffer>> = {
    start(controller) {
      release = onAbort(signal, (reason) => {
        finish();
        controller.error(reason);
      });
    },
    async pull(controller) {
      try {
        await task.pause();
        const { done, value } = await chunks.next();
        if (!done) return controller.enqueue(value as Uint8Array<ArrayBuffer>);
        controller.close();
      } catch (error) {
        controller.error(error);
      }
      finish();
    },
    cancel: finish,
  };
  return new ReadableStream(source, { highWaterMark: 0 });
}
