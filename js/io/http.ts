// A URL, read by ranges.
import { fail, TensorError } from "../base/errors.js";
import { abortable, checkSignal } from "../base/signals.js";
import { failChanged, failToFind, type OnDownload, type OpenFile } from "./file.js";
import { HttpClient, type Network, type Reply, Setback } from "./http-client.js";
import { isCompressed, lengthOf, rangeOf, receiveRange, receiveWhole } from "./http-replies.js";
import { openBytes } from "./memory.js";

/** The request that finds the size also brings the start of the file, which is what is read first. */
const HEAD_BYTES = 16 << 10;
/** A server may cap each reply, and is then asked for the rest. One that trickles is given up on. */
const MAX_REPLIES_PER_READ = 512;

class HttpFile implements OpenFile {
  size = 0;
  isPage = false;
  readonly isRemote = true;
  readonly #client: HttpClient;
  readonly #name: string;
  #head: Uint8Array = new Uint8Array();
  /** What each sign of the file's identity was when it was first seen. */
  readonly #identity = new Map<string, string | number>();
  /** The copy of a file whose server ignores ranges, and its download while that is under way. */
  #whole: OpenFile | undefined;
  #download: Promise<unknown> | undefined;
  /** Whether it had to be asked for without a range. Asking in the other way may give other headers. */
  #refusesRanges = false;

  constructor(
    private readonly url: URL,
    private readonly network: Network,
  ) {
    this.#client = new HttpClient(url, network);
    this.#name = this.#client.name;
  }

  get view(): OpenFile["view"] {
    return this.#whole?.view;
  }

  /** The query goes along, since it may choose a version or grant access to the folder. */
  async sibling(location: string, signal?: AbortSignal, onDownload?: OnDownload): Promise<OpenFile> {
    const { host, protocol, search } = this.url;
    if (!host) failToFind("IO", `A ${protocol} URL has no folder.`, "Pass the file in externalData.");
    const path = location.split("/").map(encodeURIComponent).join("/");
    const open = (query: string): Promise<OpenFile> =>
      openUrl(new URL(path + query, this.url), this.network, signal, onDownload);
    return open(search).catch((error: unknown) => {
      // A signature may be for the model's file alone, and spoil the request for a public file beside it.
      const isRefused = error instanceof TensorError && [400, 401, 403].includes(error.status ?? 0);
      if (isRefused && /sig(nature)?=/i.test(search)) return open("");
      throw error;
    });
  }

  async open(signal?: AbortSignal, onDownload?: OnDownload): Promise<void> {
    const client = this.#client;
    // A ranged GET finds the size, because a HEAD may report that of a compressed copy.
    const askForHead = (): Promise<number | "whole" | undefined> =>
      client.send(`0-${HEAD_BYTES - 1}`, signal, (reply) => this.#takeHead(reply, onDownload));
    const size = await askForHead().catch(async (error: unknown) => {
      // Chrome fails a compressed range as if no answer had come. It was that if only ranges get none.
      const isUnanswered = error instanceof TensorError && error.status === 0;
      if (!isUnanswered || !globalThis.location) throw error;
      await client.send(undefined, signal, () => undefined);
      return askForHead().catch(() => "whole" as const);
    });
    this.#refusesRanges = size === "whole";
    this.size =
      size === "whole"
        ? await client.send(undefined, signal, (reply) => this.#takeWhole(reply, onDownload))
        : (size ?? (await this.#findHiddenSize(signal)));
    const start = String.fromCharCode(...(this.view?.(0, 64) ?? this.#head.subarray(0, 64)));
    if (client.pageHint && this.isPage && /^\s*<[!h]/i.test(start))
      fail("WRONG_FORMAT", `${this.#name} is an HTML page.`, { hint: client.pageHint });
  }

  /** Returns the file's size, unless that is hidden or the file has to be asked for whole. */
  async #takeHead(reply: Reply, onDownload?: OnDownload): Promise<number | "whole" | undefined> {
    this.#identity.clear();
    const { size } = rangeOf(reply, this.#name);
    // The file is empty, or is small and on a server that refuses a range that overshoots.
    if (reply.status === 416) return size === 0 ? 0 : "whole";
    if (reply.status !== 206) return this.#takeWhole(reply, onDownload);
    const head = new Uint8Array(HEAD_BYTES);
    const length = await receiveRange(reply, this.#name, 0, head);
    if (length === undefined) return "whole";
    this.#note(reply);
    this.#head = head.slice(0, length);
    return size;
  }

  /** Takes a guess at the size, and believes it only if the file really ends there. */
  async #findHiddenSize(signal?: AbortSignal): Promise<number> {
    const lengthBy = (method: string, range?: string): Promise<number | undefined> =>
      this.#client.send(range, signal, lengthOf, method).catch(() => void checkSignal(signal));
    const guesses = [
      async () => (this.#head.length < HEAD_BYTES ? this.#head.length : 0),
      () => lengthBy("HEAD"),
      () => lengthBy("GET", "0-"),
    ];
    const isLastByte = async ({ status, receive }: Reply): Promise<boolean> => {
      let length = 0;
      await receive((chunk) => (length += chunk.length) < 2);
      return status === 206 && length === 1;
    };
    for (const guess of guesses) {
      const size = await guess();
      if (size && (await this.#client.send(`${size - 1}-`, signal, isLastByte))) return size;
    }
    fail("IO", `${this.#name} hides its size.`, {
      hint: 'The server must send "Access-Control-Expose-Headers: Content-Range".',
    });
  }

  /** Fails if a reply is of another version of the file than those before it. */
  #note(reply: Reply): void {
    const { status, headers } = reply;
    if (status === 416) failChanged(this.#name, `it no longer has ${this.size} bytes`);
    const signs = {
      // Servers mark the tag of what they have compressed on the way.
      ETag: headers.get("etag")?.replace(/^W\/|-(gzip|br)(?="$)/g, ""),
      "Last-Modified": headers.get("last-modified"),
      size: isCompressed(reply) ? undefined : status === 200 ? lengthOf(reply) : rangeOf(reply, this.#name).size,
    };
    const known = Object.entries(signs).filter((sign): sign is [string, string | number] => Boolean(sign[1]));
    for (const [sign, value] of known)
      if (value !== (this.#identity.get(sign) ?? value)) failChanged(this.#name, `its ${sign} differs`);
    if (this.#identity.size === 0) this.isPage = /^text\/html/i.test(headers.get("content-type") ?? "");
    for (const [sign, value] of known) this.#identity.set(sign, value);
  }

  /** Returns the file's size. */
  async #takeWhole(reply: Reply, onDownload?: OnDownload): Promise<number> {
    if (reply.status === 206 || reply.status === 416) throw new Setback(`${this.#name} does not send the whole file.`);
    this.#note(reply);
    const bytes = await receiveWhole(reply, this.#name, onDownload);
    if (this.size > 0 && bytes.length !== this.size)
      failChanged(this.#name, `it had ${this.size} bytes, and has ${bytes.length}`);
    this.#whole = openBytes(bytes);
    return bytes.length;
  }

  checkUnchanged(signal?: AbortSignal): Promise<void> {
    // Where the URL used to lead, the old version may live on.
    this.#client.forgetShortcut();
    return this.#client.send(this.#refusesRanges ? undefined : "0-0", signal, (reply) => this.#note(reply));
  }

  async read(offset: number, into: Uint8Array, signal?: AbortSignal): Promise<void> {
    const cached = this.#head.subarray(offset, offset + into.length);
    into.set(cached);
    let done = cached.length;
    const use = async (reply: Reply): Promise<number | undefined> => {
      this.#note(reply);
      if (reply.status !== 206) return this.#switchToWhole(reply);
      return receiveRange(reply, this.#name, offset + done, into.subarray(done));
    };
    for (let replies = 0, isRanged = true; done < into.length; replies++) {
      while (this.#download) await abortable(this.#download, signal);
      if (this.#whole) return this.#whole.read(offset, into);
      if (replies === MAX_REPLIES_PER_READ) {
        const facts = { byteOffset: offset, expected: into.length, found: done };
        fail("IO", `${this.#name} sent only ${done} of ${into.length} bytes in ${replies} replies.`, facts);
      }
      const length: number | undefined = await (isRanged
        ? this.#client.send(`${offset + done}-${offset + into.length - 1}`, signal, use)
        : this.#client.send(undefined, signal, (reply) => this.#switchToWhole(reply)));
      if (length === undefined) isRanged = false;
      else done += length;
    }
  }

  /** For a server that took ranges at first. One read downloads the file, and the others wait for it. */
  async #switchToWhole(reply: Reply): Promise<0> {
    if (this.#download || this.#whole) return 0;
    const download = this.#takeWhole(reply).finally(() => (this.#download = undefined));
    this.#download = download.catch(() => undefined);
    await download;
    return 0;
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
