// Files on disk, in Node and the hosts that imitate it.
//
// A file is opened for each read and closed after it. That costs microseconds, and in return no
// number of side files and no model left unclosed can use up the process's handles.
import type { Stats } from "node:fs";
import { fail, quote } from "../base/errors.js";
import { failChanged, failRead, type OpenFile } from "./file.js";

const MAX_OPEN_FILES = 16;

let openFiles = 0;
const waiting = new Set<() => void>();

export function hasDisk(): boolean {
  return typeof globalThis.process?.versions?.node === "string";
}

/** Asked for at run time, so that no bundler sees an import of a Node module. */
function builtins(): {
  fs: typeof import("node:fs/promises");
  path: typeof import("node:path");
  url: typeof import("node:url");
} {
  if (!globalThis.process?.getBuiltinModule) {
    fail("UNSUPPORTED", "Paths and file: URLs need Node 20.16, 22.3 or later. Elsewhere, pass a File or the bytes.");
  }
  const load = globalThis.process.getBuiltinModule;
  return { fs: load("fs/promises"), path: load("path"), url: load("url") };
}

async function withHandleSlot(use: () => Promise<void>): Promise<void> {
  if (openFiles < MAX_OPEN_FILES) openFiles++;
  else await new Promise<void>((resolve) => waiting.add(resolve));
  try {
    await use();
  } finally {
    const [next] = waiting;
    if (next && waiting.delete(next)) next();
    else openFiles--;
  }
}

function identity({ ino, size, mtimeMs }: Stats): string {
  return `${ino} ${size} ${mtimeMs}`;
}

async function openReal(real: string, name: string): Promise<OpenFile> {
  const { fs } = builtins();
  const stats = await fs.stat(real);
  if (!stats.isFile())
    fail("IO", `${name} is ${stats.isDirectory() ? "a folder" : "not a regular file"}. Name the file itself.`);
  const readInto = async (offset: number, into: Uint8Array): Promise<void> => {
    const handle = await fs.open(real);
    try {
      let [done, step] = [0, 1];
      while (done < into.length && step > 0)
        done += step = (await handle.read(into, done, into.length - done, offset + done)).bytesRead;
      // Checked afterwards, so that a change during the read shows too.
      if (done < into.length || identity(await handle.stat()) !== identity(stats))
        failChanged(name, "its size or time differs");
    } finally {
      await handle.close();
    }
  };
  return {
    size: stats.size,
    read: (offset, into, signal) =>
      withHandleSlot(() => readInto(offset, into)).catch((cause: unknown) => failRead(name, cause, signal)),
  };
}

/**
 * A link is followed only to the model's folder or to that of its real path. The second is where
 * the Hugging Face cache keeps the blobs that a snapshot's links lead to.
 */
async function openSibling(folder: string, realModel: string, location: string): Promise<OpenFile> {
  const { fs, path } = builtins();
  const place = path.join(folder, location);
  try {
    const real = await fs.realpath(place);
    const allowed = [await fs.realpath(folder), path.dirname(realModel)];
    if (!allowed.some((root) => real.startsWith(root.endsWith(path.sep) ? root : root + path.sep))) {
      fail(
        "IO",
        `${quote(place)} is a link that leads out of the model's folder. Copy the file there, or pass it in externalData.`,
      );
    }
    return await openReal(real, quote(place));
  } catch (cause) {
    failRead(quote(place), cause);
  }
}

export async function openPath(given: string | URL): Promise<OpenFile> {
  const { fs, path, url } = builtins();
  const name = quote(String(given));
  try {
    const place = path.resolve(typeof given === "string" ? given : url.fileURLToPath(given.href));
    const real = await fs.realpath(place);
    return { ...(await openReal(real, name)), sibling: (location) => openSibling(path.dirname(place), real, location) };
  } catch (cause) {
    failRead(name, cause);
  }
}
