import { fail, reasonOf, TensorError } from "../base/errors.js";

/** Any source, once it is open. */
export interface OpenFile {
  readonly size: number;
  /** Fills `into` from `offset`, or fails with IO. The range lies within the file. */
  read(offset: number, into: Uint8Array, signal?: AbortSignal): Promise<void>;
  /** Borrows a range, where the file is in memory. */
  view?(offset: number, length: number): Uint8Array;
  /** Opens a side file, where the file has a folder. */
  sibling?(location: string, signal?: AbortSignal): Promise<OpenFile>;
  /** Whether a server called it a web page, as some do any file that they do not know. */
  readonly isPage?: boolean;
  close?(): void | Promise<void>;
}

/** Turns what a read of `name` threw into IO, unless it was the abort or is a `TensorError` already. */
export function failRead(name: string, cause: unknown, signal?: AbortSignal, advice = ""): never {
  if (signal?.aborted) throw signal.reason;
  if (cause instanceof TensorError) throw cause;
  fail("IO", `Cannot read ${name}: ${reasonOf(cause).replace(/\.$/, "")}.${advice}`, { cause });
}

export function failChanged(name: string, how: string): never {
  fail("IO", `${name} has changed since it was opened (${how}). Open it again.`);
}
