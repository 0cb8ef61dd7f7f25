import { quote } from "../base/errors.js";
import { abortable } from "../base/signals.js";
import { failChanged, failRead, type OpenFile } from "./file.js";

export function openBlob(blob: Blob): OpenFile {
  const name = "name" in blob ? `the file ${quote(String(blob.name))}` : "the Blob";
  const read: OpenFile["read"] = async (offset, into, signal) => {
    try {
      const bytes = new Uint8Array(await abortable(blob.slice(offset, offset + into.length).arrayBuffer(), signal));
      if (bytes.length !== into.length) failChanged(name, `${bytes.length} bytes came of ${into.length}`);
      into.set(bytes);
    } catch (cause) {
      failRead(name, cause, signal, " If it was changed, moved or locked after it was picked, pick it again.");
    }
  };
  // A browser refuses to read a File that has changed.
  return { size: blob.size, read, checkUnchanged: (signal) => read(0, new Uint8Array(1), signal) };
}
