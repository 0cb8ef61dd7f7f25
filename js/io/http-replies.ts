// Reads the body of a reply, and believes only what its headers bear out.
import { concat, MAX_RESULT_BYTES } from "../base/bytes.js";
import { fail } from "../base/errors.js";
import type { OnDownload } from "./file.js";
import { type Reply, Setback } from "./http-client.js";

/** What Content-Range says. A server on another origin may hide it. */
export function rangeOf({ headers }: Reply, name: string): { start?: number; end?: number; size?: number } {
  const text = headers.get("content-range");
  if (!text) return {};
  const match = /^(?:bytes[ =]*)?(?:(\d+)-(\d+)|\*)\/(?:(\d+)|\*)$/i.exec(text);
  const [, start, last, size] = (match ?? []).map((digits) => (digits ? Number(digits) : undefined));
  const end = last === undefined ? last : Math.min(last + 1, size ?? Infinity);
  if (!match || (start ?? 0) > (end ?? 0) || !Number.isSafeInteger(size ?? 0))
    fail("IO", `${name} sent a Content-Range that makes no sense.`);
  return { start, end, size };
}

/** Whether `fetch` decodes the body. It passes on any other encoding, such as the "aws-chunked" that stores replay. */
export function isCompressed({ headers }: Reply): boolean {
  return /gzip|deflate|\bbr\b|zstd/i.test(headers.get("content-encoding") ?? "");
}

export function lengthOf(reply: Reply): number | undefined {
  const length = reply.headers.get("content-length");
  return length && /^\d+$/.test(length) && !isCompressed(reply) ? Number(length) : undefined;
}

/**
 * Copies what a 206 holds from `offset` on, and returns how much that was: a server may send less, or more.
 * Returns nothing for a range of a compressed file, which cannot be decoded.
 */
export async function receiveRange(
  reply: Reply,
  name: string,
  offset: number,
  into: Uint8Array,
): Promise<number | undefined> {
  if (isCompressed(reply)) return undefined;
  const { start = offset, end } = rangeOf(reply, name);
  if (start > offset) fail("IO", `${name} was asked for the bytes from ${offset}, but sent those from ${start}.`);
  const [most, stated] = [end === undefined ? into.length : end - start, lengthOf(reply)];
  // Only a length that is known beforehand vouches for the part of a body that has come.
  const isVouched = stated !== undefined && (end === undefined ? stated <= most : stated === most);
  let [received, isCut] = [0, false];
  const copied = (): number => Math.max(0, Math.min(start + received - offset, into.length));
  const take = (chunk: Uint8Array): boolean => {
    const at = start + received - offset;
    if (at + chunk.length > 0 && at < into.length)
      into.set(chunk.subarray(Math.max(0, -at), into.length - at), Math.max(0, at));
    received += chunk.length;
    isCut = isVouched && received < most && copied() === into.length;
    return received <= most && !isCut;
  };
  await reply.receive(take).catch((error: unknown) => {
    if (!(error instanceof Setback && isVouched && copied() > 0)) throw error;
    isCut = true;
  });
  // HTTP holds a body to its Content-Length, so this one was decoded, and CORS hides its Content-Encoding.
  if (isVouched && !isCut && received !== stated) return undefined;
  if (received > most) fail("IO", `${name} sent more bytes than the ${most} of its range.`);
  if (copied() === 0 || (received < most && end !== undefined && !isCut)) {
    const facts = { byteOffset: offset, expected: most, found: received };
    throw new Setback(`${name} sent only ${received} of the ${most} bytes of its range.`, facts);
  }
  return copied();
}

export async function receiveWhole(reply: Reply, name: string, onDownload?: OnDownload): Promise<Uint8Array> {
  const [chunks, total]: [Uint8Array[], number] = [[], lengthOf(reply) ?? 0];
  let done = 0;
  const checkSize = (found: number): void => {
    if (found <= MAX_RESULT_BYTES) return;
    const message = `${name} is not served by ranges, and is past the limit of ${MAX_RESULT_BYTES} bytes for a whole download.`;
    fail("TOO_LARGE", message, { found, hint: "Use a server that takes Range requests, or download the file." });
  };
  checkSize(total);
  await reply.receive((chunk) => {
    checkSize((done += chunk.length));
    onDownload?.(done, total);
    return chunks.push(chunk) > 0;
  });
  return concat(chunks);
}
