// Files on disk, in Node and the hosts that imitate it.
//
// A file is opened for each read and closed after it. That costs microseconds, and in return no
// number of side files and no model left unclosed can use up the process's handles. Only a long read
// goes to another thread: every trip there and back waits for the main thread, which is computing.
import type { Stats } from "node:fs";
import { fail, quote } from "../base/errors.js";
import { Budget } from "./budget.js";
import { failChanged, failRead, failToFind, type OpenFile, safeReason, withoutSecrets } from "./file.js";
import { LONG_READ_SLOTS, SHORT_READ_BYTES } from "./range-scheduler.js";

const MAX_OPEN_FILES = 16;
const slots = new Budget(MAX_OPEN_FILES * LONG_READ_SLOTS);

export function hasDisk(): boolean {
  return typeof globalThis.process?.versions?.node === "string";
}

/** Asked for at run time, so that no bundler sees an import of a Node module. */
const builtin: typeof process.getBuiltinModule = (name: string) =>
  globalThis.process?.getBuiltinModule?.(name) ??
  fail("UNSUPPORTED", "Paths and file: URLs need Node 20.16, 22.3 or later. Elsewhere, pass a File or the bytes.");

/** Node's own message repeats the path, and names the system call. */
function failFile(name: string, cause: unknown, signal?: AbortSignal): never {
  const { errno = 0 } = Object(cause) as NodeJS.ErrnoException;
  const [code, reason] = builtin("util").getSystemErrorMap().get(errno) ?? [];
  if (reason && !signal?.aborted) fail("IO", `Cannot read ${name}: ${reason} (${code}).`, safeReason(cause)[1]);
  failRead(name, cause, signal);
}

function identity({ ino, size, mtimeMs }: Stats): string {
  return `${ino} ${size} ${mtimeMs}`;
}

function checkRegular(stats: Stats, name: string): Stats {
  if (stats.isDirectory()) fail("IO", `${name} is a folder.`, { hint: "Name the file itself." });
  if (!stats.isFile())
    fail("IO", `${name} is ${stats.isFIFO() || stats.isSocket() ? "a pipe" : "a device"}, not a regular file.`, {
      hint: "A model is not read from start to end, so save it to a file first.",
    });
  return stats;
}

/** `real` is where `absolute` leads, through any links. */
function openReal(absolute: string, real: string, name: string): OpenFile {
  const fs = builtin("fs");
  const stats = checkRegular(fs.statSync(real), name);
  const check = (now: Stats, isWhole = true): void => {
    if (!isWhole || identity(now) !== identity(stats)) failChanged(name, "its size or time differs");
  };
  const readSome = (handle: number, into: Uint8Array, offset: number): number | Promise<number> =>
    into.length <= SHORT_READ_BYTES
      ? fs.readSync(handle, into, 0, into.length, offset)
      : new Promise((resolve, reject) =>
          fs.read(handle, into, 0, into.length, offset, (error, count) => (error ? reject(error) : resolve(count))),
        );
  return {
    size: stats.size,
    slots,
    async read(offset, into, signal) {
      let [handle, done, count] = [-1, 0, 1];
      try {
        handle = fs.openSync(real, "r");
        while (done < into.length && count > 0)
          done += count = await readSome(handle, into.subarray(done), offset + done);
        // Checked afterwards, so that a change during the read shows too.
        check(fs.fstatSync(handle), done === into.length);
      } catch (cause) {
        failFile(name, cause, signal);
      } finally {
        if (handle >= 0) fs.closeSync(handle);
      }
    },
    readEach(pieces) {
      let handle = -1;
      try {
        handle = fs.openSync(real, "r");
        for (const { start, bytes } of pieces) {
          let [done, count] = [0, 1];
          while (done < bytes.length && count > 0)
            done += count = fs.readSync(handle, bytes, done, bytes.length - done, start + done);
          if (done < bytes.length) check(stats, false);
        }
        check(fs.fstatSync(handle));
      } catch (cause) {
        failFile(name, cause);
      } finally {
        if (handle >= 0) fs.closeSync(handle);
      }
    },
    checkUnchanged: () => fs.promises.stat(absolute).then(check, (cause: unknown) => failFile(name, cause)),
  };
}

/**
 * A link is followed only to the model's folder, or to that of its real path. In a Hugging Face cache, a snapshot
 * links to its repository's blobs, and those may link on into the store that all repositories share.
 */
function allowedFolders(folder: string, realModel: string): string[] {
  const [fs, path] = [builtin("fs"), builtin("path")];
  const realFolder = fs.realpathSync.native(folder);
  const [, repository] = /^(.*[\\/](?:models|datasets|spaces)--[^\\/]+)[\\/]snapshots[\\/]/.exec(realFolder) ?? [];
  const stores = (repository ? ["blobs", "../blobs"] : []).map((store) => path.join(repository as string, store));
  return [realFolder, path.dirname(realModel), ...stores];
}

async function openSibling(folder: string, realModel: string, location: string): Promise<OpenFile> {
  const [fs, path] = [builtin("fs"), builtin("path")];
  const absolute = path.join(folder, location);
  try {
    const real = await fs.promises.realpath(absolute);
    if (!allowedFolders(folder, realModel).some((root) => real.startsWith(path.join(root, path.sep)))) {
      const message = `${quote(absolute)} is a link that leads out of the model's folder.`;
      failToFind("IO", message, "Copy the file there, or pass it in externalData.");
    }
    return openReal(absolute, real, quote(absolute));
  } catch (cause) {
    failFile(quote(absolute), cause);
  }
}

export async function openPath(given: string | URL): Promise<OpenFile> {
  const [fs, path, url] = [builtin("fs"), builtin("path"), builtin("url")];
  // A URL of a scheme that we do not know ends up here.
  const name = quote(String(given).includes("://") ? withoutSecrets(String(given)) : String(given));
  try {
    const absolute = path.resolve(typeof given === "string" ? given : url.fileURLToPath(given.href));
    // A pipe such as /dev/stdin has no real path, and would be called missing.
    checkRegular(fs.statSync(absolute), name);
    const real = await fs.promises.realpath(absolute);
    return {
      ...openReal(absolute, real, name),
      sibling: (location) => openSibling(path.dirname(absolute), real, location),
    };
  } catch (cause) {
    failFile(name, cause);
  }
}
