import { fail } from "../base/errors.js";
import type { OpenFile } from "./file.js";

export function openBytes(bytes: Uint8Array): OpenFile {
  const size = bytes.length;
  const view = (offset: number, length: number): Uint8Array => {
    if (bytes.length < size) fail("INVALID_ARGUMENT", "The source's bytes are detached: their buffer was transferred.");
    return bytes.subarray(offset, offset + length);
  };
  return { size, view, read: async (offset, into) => into.set(view(offset, into.length)) };
}
