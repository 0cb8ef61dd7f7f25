// Inflates gzip data in memory, by the platform's DecompressionStream.
import { fail } from "../base/errors.js";
import { chunksOf } from "../base/streams.js";
import type { Task } from "../base/task.js";

/** Browsers inflate all that they are given at once, which can be a thousand times as much. */
const PIECE_BYTES = 64 << 10;

/** Fills `into`. If `gzip` is not whole, it is the start of the data, and what does not fit is dropped. */
export async function inflate(
  gzip: Uint8Array<ArrayBuffer>,
  into: Uint8Array,
  isWhole: boolean,
  task: Task,
): Promise<void> {
  let [given, filled] = [0, 0];
  const pieces = new ReadableStream<BufferSource>({
    pull: (controller) =>
      given < gzip.length ? controller.enqueue(gzip.subarray(given, (given += PIECE_BYTES))) : controller.close(),
  });
  let cause: unknown;
  try {
    for await (const chunk of chunksOf(pieces.pipeThrough(new DecompressionStream("gzip")))) {
      into.set(chunk.subarray(0, into.length - filled), filled);
      filled += chunk.length;
      if (!isWhole && filled >= into.length) return;
      if (filled > into.length) break;
      await task.pause();
    }
    if (filled === into.length) return;
  } catch (error) {
    cause = error;
  }
  task.check();
  fail("MALFORMED", "Its compressed data is damaged.", { hint: "Get the file again.", cause });
}
