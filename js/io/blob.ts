import { quote } from "../base/errors.js";
import { abortable, checkSignal } from "../base/signals.js";
import { failChanged, failRead, type OpenFile } from "./file.js";

/** Longer reads go through a reused buffer. Chromium lets 600 MiB of new ones pile up before it frees any. */
const REUSED_BYTES = 512 << 10;
const MOST_SPARE = 8;
const spare: ArrayBuffer[] = [];
/** Chromium collects a reader that only its own pending read refers to, and that read then never ends. */
const inUse = new Set<ReadableStreamBYOBReader>();

function reusingReader(part: Blob): ReadableStreamBYOBReader | undefined {
  try {
    return part.size > REUSED_BYTES ? part.stream().getReader({ mode: "byob" }) : undefined;
  } catch {
    // Safari has none.
    return undefined;
  }
}

/** Returns how many bytes came. It writes none after an abort. */
async function readInto(part: Blob, into: Uint8Array, signal?: AbortSignal): Promise<number> {
  let filled = 0;
  const add = (bytes: Uint8Array): void => {
    checkSignal(signal);
    into.set(bytes, filled);
    filled += bytes.length;
  };
  const reader = reusingReader(part);
  if (!reader) add(new Uint8Array(await part.arrayBuffer()));
  else {
    inUse.add(reader);
    try {
      let buffer = spare.pop() ?? new ArrayBuffer(REUSED_BYTES);
      for (let bytes; filled < into.length && (bytes = (await reader.read(new Uint8Array(buffer))).value)?.length;) {
        add(bytes);
        buffer = bytes.buffer;
      }
      if (buffer.byteLength > 0 && spare.length < MOST_SPARE) spare.push(buffer);
    } finally {
      inUse.delete(reader);
      reader.cancel().catch(() => undefined);
    }
  }
  return filled;
}

export function openBlob(blob: Blob): OpenFile {
  const name = "name" in blob ? `the file ${quote(String(blob.name))}` : "the Blob";
  const read: OpenFile["read"] = async (offset, into, signal) => {
    try {
      const filled = await abortable(readInto(blob.slice(offset, offset + into.length), into, signal), signal);
      if (filled !== into.length) failChanged(name, `${filled} bytes came of ${into.length}`);
    } catch (cause) {
      failRead(name, cause, signal, "If it was changed, moved or locked after it was picked, pick it again.");
    }
  };
  // A browser refuses to read a File that has changed.
  return { size: blob.size, read, checkUnchanged: (signal) => read(0, new Uint8Array(1), signal) };
}
