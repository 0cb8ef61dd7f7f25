// The files of one model: its own, and the side files that hold its weights.
import { integer, knownOptions, optional, refuse, TASK_OPTIONS } from "../base/arguments.js";
import { allocateBytes } from "../base/bytes.js";
import { fail } from "../base/errors.js";
import { abortable, checkSignal, Stopper } from "../base/signals.js";
import { Task, type TaskOptions } from "../base/task.js";
import type { OnDownload, OpenFile } from "./file.js";
import type { Network } from "./http-client.js";
import type { Owner } from "./picked-files.js";
import { RangeScheduler, ScheduledFile } from "./range-scheduler.js";
import { type ExternalData, SideFiles } from "./side-files.js";
import { type ByteSource, openSource, type Source, urlOf } from "./source.js";

/** What {@link openModel} takes. */
export interface OpenOptions extends TaskOptions {
  /** Looked up by location. For a URL or a path the default is the model's own folder. */
  externalData?: ExternalData;
  /** Used instead of the global `fetch`. */
  fetch?: typeof fetch;
  /** Sent to the model's own origin, and never to another. */
  headers?: HeadersInit;
  /** A request that receives nothing for this long is tried again. 20,000 by default. */
  stallMs?: number;
  /** With this, HTTP 429 is waited out for up to 15 minutes instead of 10 seconds. It is called before each wait. */
  onRateLimit?: (waitMs: number) => void;
}

const FILE_OPTIONS = [...TASK_OPTIONS, "fetch", "headers", "stallMs", "onRateLimit"] as const;

const STALL_MS = 20_000;
/** A timer that is set for longer fires at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;
/** The share of a call that a whole download takes, where a server ignores ranges. */
const DOWNLOAD_SHARE = 0.95;
/** What a download of unknown length is taken to have left. */
const UNKNOWN_REST_BYTES = 16 << 20;

function downloadProgress(task: Task, setsTotal: boolean): OnDownload {
  return (done, stated) => {
    const total = stated < done ? done + UNKNOWN_REST_BYTES : stated;
    if (setsTotal) task.total = total;
    task.report((DOWNLOAD_SHARE * done) / total);
  };
}

function networkOf(
  source: Source,
  { fetch, headers, externalData, onRateLimit, stallMs = STALL_MS }: OpenOptions,
): Network {
  const url = urlOf(source, "source");
  const origin = url?.host ? url.origin : headers && SideFiles.firstOrigin(externalData);
  optional("fetch", fetch, "function");
  optional("onRateLimit", onRateLimit, "function");
  if (!(typeof stallMs === "number" && stallMs > 0)) refuse("stallMs", "a number above 0", stallMs);
  stallMs = Math.min(stallMs, MAX_TIMER_MS);
  try {
    return { fetch, headers: headers === undefined ? [] : [...new Headers(headers)], origin, stallMs, onRateLimit };
  } catch {
    // The reason is left out: it would quote the header, which may be a secret.
    fail("INVALID_ARGUMENT", "headers must be valid HTTP header names and values.");
  }
}

/** @internal */
export class ModelFiles {
  /** Every location that the model names. */
  locations: () => Iterable<string> = () => [];
  readonly main: OpenFile;
  #closing: Promise<void> | undefined;

  private constructor(
    private readonly source: OpenFile,
    private readonly scheduler: RangeScheduler,
    readonly sideFiles: SideFiles,
  ) {
    this.main = new ScheduledFile(source, scheduler);
  }

  /**
   * Also starts the call that opens the model, whose total is the file's size. What that call reads is cached. Without
   * `normalizeLocation`, the file can have no side files. Closes a caller's source if it fails.
   */
  static async open(
    source: Source,
    given: OpenOptions | undefined,
    normalizeLocation?: (key: string) => string | undefined,
  ): Promise<{ files: ModelFiles; task: Task }> {
    try {
      const options = knownOptions(given, normalizeLocation ? [...FILE_OPTIONS, "externalData"] : FILE_OPTIONS);
      const task = Task.start(options, 0);
      const [network, scheduler] = [networkOf(source, options), new RangeScheduler(task.call)];
      const owner: Owner = {
        file: Object(source) as Partial<File>,
        size: () => files.main.size,
        locations: () => files.locations(),
      };
      const sideFiles = new SideFiles(network, scheduler, owner, normalizeLocation, options.externalData);
      const opening = openSource(source, "source", network, task.signal, downloadProgress(task, true));
      const files = new ModelFiles(await abortable(opening, task.signal), scheduler, sideFiles);
      task.total = files.main.size;
      return { files, task };
    } catch (error) {
      const own = Object(source) as Partial<ByteSource>;
      // Why opening failed matters more than why closing did.
      if (typeof own.read === "function") await (async () => own.close?.())().catch(() => undefined);
      throw error;
    }
  }

  /** The same file each time, until it is rejected or supplied anew. */
  sideFile(location: string, task: Task): Promise<OpenFile> {
    return this.sideFiles.open(location, this.source, task, downloadProgress(task, false));
  }

  /** The model's own file or a side file, for a caller to read. */
  async byteSource(location: string | undefined, task: Task): Promise<ByteSource> {
    if (location !== undefined && ![...this.locations()].includes(location))
      fail("NOT_FOUND", "The model names no such file.", { location });
    const file = location === undefined ? this.main : await this.sideFile(location, task);
    const read = async (byteOffset: number, byteLength: number, signal?: AbortSignal): Promise<Uint8Array> => {
      integer("byteOffset", byteOffset, 0, file.size);
      const bytes = allocateBytes(integer("byteLength", byteLength, 0, file.size - byteOffset));
      const stopper = new Stopper().follow(signal).follow(this.scheduler.closed);
      await file.read(byteOffset, bytes, stopper.signal).finally(() => stopper.release());
      return bytes;
    };
    return { size: file.size, read };
  }

  /** Cheap enough to call between the steps of a computation, which `close` then stops. */
  checkOpen(): void {
    checkSignal(this.scheduler.closed);
  }

  /** Stops the reads under way, waits for them, and closes the caller's own sources. */
  close(): Promise<void> {
    return (this.#closing ??= this.#close());
  }

  async #close(): Promise<void> {
    const files = [this.source, ...this.sideFiles.closable];
    await this.scheduler.close();
    await Promise.all(files.map((file) => file.close?.()));
  }
}

/** Opens a file that need not be a model, such as the tokenizer beside one, as `openModel` would reach it. */
export async function openFile(source: Source, options?: Omit<OpenOptions, "externalData">): Promise<ByteSource> {
  const { files, task } = await ModelFiles.open(source, options);
  task.report(1);
  return { ...(await files.byteSource(undefined, task)), close: () => files.close() };
}
