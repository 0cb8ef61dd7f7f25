import { integer } from "../base/arguments.js";
import { viewOf } from "../base/bytes.js";
import { fail, reasonOf } from "../base/errors.js";
import { abortable, checkSignal, sleep, Stopper } from "../base/signals.js";
import { failRead, type OpenFile } from "./file.js";

/** Bytes that the caller fetches itself, for storage that the package does not know. */
export interface ByteSource {
  readonly size: number;
  /** Gives exactly `byteLength` bytes, which lie within `size`. Several reads may be under way at once. */
  read(byteOffset: number, byteLength: number, signal?: AbortSignal): Uint8Array | Promise<Uint8Array>;
  /** Called once, after the reads under way have ended: by `Model.close`, or when opening fails. */
  close?(): void | Promise<void>;
}

/** `stallMs` is how long closing waits for a read that ignores its signal. */
export function openCustom(source: ByteSource, stallMs: number): OpenFile {
  const pending = new Set<Promise<void>>();
  return {
    size: integer("source.size", source.size, 0, Number.MAX_SAFE_INTEGER),
    async read(offset, into, signal) {
      const copy = (bytes: unknown): void => {
        checkSignal(signal);
        if (!ArrayBuffer.isView(bytes)) fail("IO", "The source's read() must give a Uint8Array.");
        const [expected, found] = [into.length, bytes.byteLength];
        if (found !== expected) {
          const facts = { byteOffset: offset, expected, found };
          fail("IO", `The source's read() gave ${found} bytes, where ${expected} were asked for.`, facts);
        }
        into.set(viewOf(bytes));
      };
      try {
        // Copied at once, without an `await` if there is nothing to wait for: a source may reuse its buffer.
        const result = source.read(offset, into.length, signal);
        if (ArrayBuffer.isView(result)) return copy(result);
        const copied: Promise<void> = Promise.resolve(result)
          .then(copy)
          .finally(() => pending.delete(copied));
        pending.add(copied);
        await abortable(copied, signal);
      } catch (cause) {
        failRead("the source", cause, signal);
      }
    },
    async close() {
      if (pending.size > 0) {
        const patience = new Stopper();
        await Promise.race([Promise.allSettled(pending), sleep(stallMs, patience.signal)]);
        patience.abort();
      }
      try {
        await source.close?.();
      } catch (cause) {
        fail("IO", `Cannot close the source: ${reasonOf(cause)}`, { cause });
      }
    },
  };
}
