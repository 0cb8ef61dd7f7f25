import { quote } from "../base/errors.js";
import { failChanged, failRead, type OpenFile } from "./file.js";

export function openBlob(blob: Blob): OpenFile {
  const name = "name" in blob ? `the file ${quote(String(blob.name))}` : "the Blob";
  return {
    size: blob.size,
    async read(offset, into, signal) {
      try {
        const bytes = new Uint8Array(await blob.slice(offset, offset + into.length).arrayBuffer());
        if (bytes.length !== into.length) failChanged(name, `${bytes.length} bytes came of ${into.length}`);
        into.set(bytes);
      } catch (cause) {
        failRead(name, cause, signal, " If it was changed, moved or locked after it was picked, pick it again.");
      }
    },
  };
}
