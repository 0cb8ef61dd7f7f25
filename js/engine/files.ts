// The core names each file and array of a call by a number.
import { fail } from "../base/errors.js";
import type { OpenFile } from "../io/file.js";

export type HostFile = Uint8Array | OpenFile;

export class FileTable {
  /** Whether any file has to be fetched. */
  hasFiles: boolean;
  protected readonly files: (HostFile | undefined)[];
  /** All the bytes of each one that is in memory. */
  protected readonly resident: (Uint8Array | undefined)[];
  #ids: Map<OpenFile, number> | undefined;

  /** Starts with the files of `earlier`, under the same numbers. */
  constructor(earlier?: FileTable) {
    this.files = earlier ? [...earlier.files] : [];
    this.resident = earlier ? [...earlier.resident] : [];
    this.hasFiles = earlier?.hasFiles ?? false;
  }

  add(file: HostFile): number {
    const isArray = file instanceof Uint8Array;
    const known = isArray ? undefined : (this.#ids ??= new Map()).get(file);
    if (known !== undefined) return known;
    const bytes = isArray ? file : file.view?.(0, file.size);
    if (!isArray) this.#ids?.set(file, this.files.length);
    this.hasFiles ||= !bytes;
    this.resident.push(bytes);
    return this.files.push(file) - 1;
  }

  get(id: number): HostFile {
    return this.files[id] as HostFile;
  }

  /** Those that a result must not overlap. */
  get inputs(): readonly unknown[] {
    return this.resident;
  }
}

/**
 * An array that the core has made. This must be more than a cast: webpack 5.114 minifies a function that only
 * returns its argument wrongly, and makes `await x.buffer` of `arrayOf(await x).buffer`.
 */
export function arrayOf(file: HostFile): Uint8Array<ArrayBuffer> {
  if (!(file instanceof Uint8Array)) fail("INTERNAL", "A reply names a file where an array belongs.");
  return file as Uint8Array<ArrayBuffer>;
}

/** A range that the core has brought into memory. */
export function bytesOf({ file, start, end }: { file: HostFile; start: number; end: number }): Uint8Array {
  if (!(file instanceof Uint8Array)) return file.view?.(start, end - start) as Uint8Array;
  return end - start === file.length ? file : file.subarray(start, end);
}
