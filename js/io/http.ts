// A URL, read by ranges.
import { concat, MAX_RESULT_BYTES } from "../base/bytes.js";
import { fail, reasonOf } from "../base/errors.js";
import { chunksOf } from "../base/streams.js";
import { openBlob } from "./blob.js";
import { failChanged, type OpenFile } from "./file.js";
import { backOff, discard, HttpClient, MAX_ATTEMPTS, type Network } from "./http-client.js";
import { openBytes } from "./memory.js";
import { SharedWork } from "./shared-work.js";

/** The scanner's first window, so that the request that finds the size also serves its first read. */
const HEAD_BYTES = 16 << 10;
/** A server may cap each reply, and is then asked for the rest. One that trickles is given up on. */
const MAX_REPLIES_PER_READ = 256;

/** Told of a whole download as it goes. `total` is 0 where the server does not say. */
export type OnDownload = (done: number, total: number) => void;

/** Content-Range, which a server on another origin may hide. */
function rangeOf(response: Response): { start?: number; size?: number } {
  const [, start, size] =
    /^bytes (?:(\d+)-\d+|\*)\/(?:(\d+)|\*)$/i.exec(response.headers.get("content-range") ?? "") ?? [];
  return { start: start ? Number(start) : undefined, size: size ? Number(size) : undefined };
}

function lengthOf(response: Response): number | undefined {
  const length = response.headers.get("content-length");
  return length && /^\d+$/.test(length) && !response.headers.has("content-encoding") ? Number(length) : undefined;
}

/** Passes on a body's chunks until `take` has had enough. Returns why it broke off, if it did. */
async function receive(
  response: Response,
  take: (chunk: Uint8Array) => boolean,
  signal?: AbortSignal,
): Promise<string | undefined> {
  const chunks = response.body ? chunksOf(response.body) : undefined;
  try {
    while (chunks) {
      const next = await chunks.next().catch(reasonOf);
      if (signal?.aborted) throw signal.reason;
      if (typeof next === "string") return next;
      if (next.done || !take(next.value)) break;
    }
    return undefined;
  } finally {
    await chunks?.return(undefined);
  }
}

class HttpFile implements OpenFile {
  size = 0;
  isPage = false;
  readonly #client: HttpClient;
  #head = new Uint8Array();
  /** What each validator was when it was first seen. */
  readonly #version = new Map<string, string>();
  /** The copy of a file whose server ignores ranges. */
  readonly #download = new SharedWork<OpenFile>();
  #whole: OpenFile | undefined;

  constructor(
    private readonly url: URL,
    private readonly network: Network,
  ) {
    this.#client = new HttpClient(url, network);
  }

  get view(): OpenFile["view"] {
    return this.#whole?.view;
  }

  sibling(location: string, signal?: AbortSignal): Promise<OpenFile> {
    if (!this.url.host) fail("IO", `A ${this.url.protocol} URL has no folder. Pass the file in externalData.`);
    return openUrl(new URL(location.split("/").map(encodeURIComponent).join("/"), this.url), this.network, signal);
  }

  /** A ranged GET finds the size, because a HEAD may report that of a compressed copy. */
  async open(signal?: AbortSignal, onDownload?: OnDownload): Promise<void> {
    let response = await this.#client.send("GET", `0-${HEAD_BYTES - 1}`, signal);
    if (response.status === 416) {
      // The file is empty, or is small and on a server that refuses a range that overshoots.
      discard(response);
      if (rangeOf(response).size === 0) return;
      response = await this.#client.send("GET", undefined, signal);
    }
    this.isPage = /^text\/html/i.test(response.headers.get("content-type") ?? "");
    this.#checkVersion(response);
    if (response.status !== 206) {
      this.#whole = await this.#receiveWhole(response, signal, onDownload);
      this.size = this.#whole.size;
      return;
    }
    const head = new Uint8Array(HEAD_BYTES);
    this.#head = head.subarray(0, (await this.#receiveRange(response, 0, head, signal)).length);
    this.size = rangeOf(response).size ?? (await this.#findHiddenSize(signal));
    if (!Number.isSafeInteger(this.size)) fail("IO", `${this.#client.name} claims an impossible size.`);
  }

  /** Takes a guess at the size, and believes it only if the file really ends there. */
  async #findHiddenSize(signal?: AbortSignal): Promise<number> {
    const lengthBy = async (method: "GET" | "HEAD", range?: string): Promise<number | undefined> => {
      const response = await this.#client.send(method, range, signal).catch(() => undefined);
      if (signal?.aborted) throw signal.reason;
      if (response) discard(response);
      return response?.ok ? lengthOf(response) : undefined;
    };
    const guesses = [
      async () => (this.#head.length < HEAD_BYTES ? this.#head.length : 0),
      () => lengthBy("HEAD"),
      () => lengthBy("GET", "0-"),
    ];
    for (const guess of guesses) {
      const size = await guess();
      if (!size) continue;
      const last = await this.#client.send("GET", `${size - 1}-`, signal);
      let length = 0;
      await receive(last, (chunk) => (length += chunk.length) < 2, signal);
      if (last.status === 206 && length === 1) return size;
    }
    fail(
      "IO",
      `${this.#client.name} hides its size. The server must send "Access-Control-Expose-Headers: Content-Range".`,
    );
  }

  #checkVersion({ headers }: Response): void {
    const validator = headers.has("etag") ? "ETag" : "Last-Modified";
    const value = headers.get(validator)?.replace(/^W\//, "");
    if (value === undefined) return;
    if (value !== (this.#version.get(validator) ?? value)) failChanged(this.#client.name, `its ${validator} differs`);
    this.#version.set(validator, value);
  }

  /** Copies what a 206 holds from `offset` on. Returns how much that was, and why it broke off, if it did. */
  async #receiveRange(
    response: Response,
    offset: number,
    into: Uint8Array,
    signal?: AbortSignal,
  ): Promise<{ length: number; broke?: string }> {
    const { start } = rangeOf(response);
    const encoding = response.headers.get("content-encoding") ?? "identity";
    let position = (start ?? offset) - offset;
    if (position > 0 || encoding !== "identity") {
      discard(response);
      fail(
        "IO",
        `${this.#client.name} was asked for the bytes from ${offset}, but sent ${position > 0 ? `those from ${start}` : encoding}.`,
      );
    }
    const take = (chunk: Uint8Array): boolean => {
      if (position + chunk.length > 0)
        into.set(chunk.subarray(Math.max(0, -position), into.length - position), Math.max(0, position));
      return (position += chunk.length) <= into.length;
    };
    const broke = await receive(response, take, signal);
    if (position > into.length && start === undefined)
      fail("IO", `${this.#client.name} sent more bytes than were asked for.`);
    return { length: Math.max(0, Math.min(position, into.length)), broke };
  }

  async #receiveWhole(first: Response, signal?: AbortSignal, onDownload?: OnDownload): Promise<OpenFile> {
    for (let [response, attempt] = [first, 1]; ; attempt++) {
      const chunks: Uint8Array[] = [];
      const total = lengthOf(response) ?? 0;
      let done = 0;
      const take = (chunk: Uint8Array): boolean => {
        done += chunk.length;
        onDownload?.(done, total);
        return chunks.push(chunk) > 0;
      };
      const broke = await receive(response, take, signal);
      if (broke === undefined)
        return done <= MAX_RESULT_BYTES ? openBytes(concat(chunks)) : openBlob(new Blob(chunks as BlobPart[]));
      if (attempt === MAX_ATTEMPTS)
        fail("IO", `The download of ${this.#client.name} broke off ${attempt} times: ${broke}.`);
      await backOff(attempt, signal);
      this.#checkVersion((response = await this.#client.send("GET", undefined, signal)));
    }
  }

  /** For a server that took ranges at first, and now sends everything. */
  async #switchToWhole(response: Response, signal?: AbortSignal): Promise<OpenFile> {
    const whole = await this.#download
      .get(() => this.#receiveWhole(response, signal), signal)
      .finally(() => discard(response));
    if (whole.size !== this.size) failChanged(this.#client.name, `it had ${this.size} bytes, and has ${whole.size}`);
    return whole;
  }

  async read(offset: number, into: Uint8Array, signal?: AbortSignal): Promise<void> {
    const name = this.#client.name;
    const cached = this.#head.subarray(offset, offset + into.length);
    into.set(cached);
    let [done, failures] = [cached.length, 0];
    for (let replies = 1; done < into.length && !this.#whole; replies++) {
      const response = await this.#client.send("GET", `${offset + done}-${offset + into.length - 1}`, signal);
      try {
        const { size = this.size } = rangeOf(response);
        if (response.status === 416 || size !== this.size) failChanged(name, `it no longer has ${this.size} bytes`);
        this.#checkVersion(response);
      } catch (error) {
        discard(response);
        throw error;
      }
      if (response.status !== 206) {
        this.#whole = await this.#switchToWhole(response, signal);
        break;
      }
      const { length, broke } = await this.#receiveRange(response, offset + done, into.subarray(done), signal);
      done += length;
      if (done === into.length) break;
      failures += length === 0 ? 1 : 0;
      if (failures === MAX_ATTEMPTS || replies === MAX_REPLIES_PER_READ) {
        const facts = { byteOffset: offset, expected: into.length, found: done };
        fail(
          "IO",
          `${name} sent only ${done} of ${into.length} bytes in ${replies} replies${broke ? `: ${broke}` : ""}.`,
          facts,
        );
      }
      if (length === 0) await backOff(failures, signal);
    }
    if (done < into.length) await this.#whole?.read(offset, into, signal);
  }
}

export async function openUrl(
  url: URL,
  network: Network,
  signal?: AbortSignal,
  onDownload?: OnDownload,
): Promise<OpenFile> {
  const file = new HttpFile(url, network);
  await file.open(signal, onDownload);
  return file;
}
