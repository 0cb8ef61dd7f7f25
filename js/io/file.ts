import { type ErrorCode, type Facts, fail, reasonOf, TensorError } from "../base/errors.js";
import { checkSignal } from "../base/signals.js";
import type { Budget } from "./budget.js";

/** Told of a whole download as it goes. `total` is 0 where the server does not say. */
export type OnDownload = (done: number, total: number) => void;

/** Bytes, and where they start in their file. */
export interface Piece {
  readonly start: number;
  readonly bytes: Uint8Array;
}

/** Any source, once it is open. */
export interface OpenFile {
  readonly size: number;
  /**
   * Fills `into` from `offset`, or fails with IO. The range lies within the file. It settles soon after an
   * abort, and writes nothing once it has settled.
   */
  read(offset: number, into: Uint8Array, signal?: AbortSignal): Promise<void>;
  /** Fills several short arrays at once, where that is quicker than a read for each. It fails as `read` does. */
  readEach?(pieces: readonly Piece[]): void;
  /** Borrows a range, where the file is in memory. */
  view?(offset: number, length: number): Uint8Array;
  /** Opens a side file, where the file has a folder. */
  sibling?(location: string, signal?: AbortSignal, onDownload?: OnDownload): Promise<OpenFile>;
  /** Fails if the file's name now leads to other contents. */
  checkUnchanged?(signal?: AbortSignal): Promise<void>;
  /** Whether a server called it a web page, as some do any file that they do not know. */
  readonly isPage?: boolean;
  /** Whether each read is known to cost a round trip. */
  readonly isRemote?: boolean;
  /** Limits its reads under way, where that is not up to its model. */
  readonly slots?: Budget;
  close?(): void | Promise<void>;
}

/** The reason with which reads are aborted that their call has ended without. */
export const UNNEEDED = "The bytes are no longer needed.";

/** Failures that may pass, or that concern a whole model. */
const outages = new WeakSet<TensorError>();

/** Whether a failure says nothing about a tensor: the server is down, the file has changed, the model is closed. */
export function isOutage(error: unknown): boolean {
  return !(error instanceof TensorError) || error.code === "IO" || outages.has(error);
}

/** An IO error that stays an outage when it is blamed on a side file. */
export function failOutage(message: string, more?: Partial<Facts>): never {
  const error = new TensorError({ ...more, code: "IO", message });
  outages.add(error);
  throw error;
}

/** Gives an error the code and the location of a side file. A failure to read one that is open is always an outage. */
export function blame(location: string, error: unknown, isOpen = false): never {
  const blamed = TensorError.amend(error, ({ code, location: known }) =>
    known === undefined ? { code: code === "TOO_LARGE" ? code : "EXTERNAL_DATA", location } : {},
  );
  if (blamed instanceof TensorError && (isOpen || outages.has(error as TensorError))) outages.add(blamed);
  throw blamed;
}

/** Takes the passwords and the queries out of the URLs in a text. */
export function withoutSecrets(text: string): string {
  return text.replace(/\?[^\s"]+/g, "").replace(/(:\/+)\S*@/g, "$1");
}

/** The text and the cause of what another's code threw. A cause that quotes a secret is left out. */
export function safeReason(cause: unknown): [reason: string, facts: Partial<Facts>] {
  const reason = withoutSecrets(reasonOf(cause));
  return [reason.replace(/\.$/, ""), reason === reasonOf(cause) ? { cause } : {}];
}

/** Turns what a read of `name` threw into IO, unless it was the abort or is a `TensorError` already. */
export function failRead(name: string, cause: unknown, signal?: AbortSignal, hint?: string): never {
  checkSignal(signal);
  if (cause instanceof TensorError) throw cause;
  const [reason, facts] = safeReason(cause);
  fail("IO", `Cannot read ${name}: ${reason}.`, { ...facts, hint });
}

/** For a side file that cannot be had where it was looked for. */
export function failToFind(code: ErrorCode, message: string, hint: string): never {
  fail(code, message, { hint, option: "externalData" });
}

export function failChanged(name: string, how: string): never {
  failOutage(`${name} has changed since it was opened (${how}).`, { hint: "Open it again." });
}
