// The files of one model: its own, and the side files that hold its weights.
import { optional } from "../base/arguments.js";
import { fail } from "../base/errors.js";
import { abortable, type Task, type TaskOptions } from "../base/task.js";
import type { OpenFile } from "./file.js";
import type { Network } from "./http-client.js";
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
}

/** The share of opening that a whole download takes, where a server ignores ranges. */
const DOWNLOAD_SHARE = 0.95;

function networkOf(source: Source, { fetch, headers, externalData }: OpenOptions): Network {
  const url = urlOf(source, "source");
  const origin = url?.host ? url.origin : headers && SideFiles.firstOrigin(externalData);
  optional("fetch", fetch, "function");
  try {
    return { fetch, headers: headers === undefined ? [] : [...new Headers(headers)], origin };
  } catch {
    // The reason is left out: it would quote the header, which may be a secret.
    fail("INVALID_ARGUMENT", "headers must be valid HTTP header names and values.");
  }
}

/** @internal Closes a caller's own source, for an opening that fails before `ModelFiles.open` has taken it. */
export async function closeUnopened(source: Source): Promise<void> {
  const own = Object(source) as Partial<ByteSource>;
  // Why opening failed matters more than why closing did.
  if (typeof own.read === "function") await (async () => own.close?.())().catch(() => undefined);
}

/** @internal */
export class ModelFiles {
  /** Every location that the model names. */
  locations: () => Iterable<string> = () => [];
  #closing: Promise<void> | undefined;

  private constructor(
    readonly main: OpenFile,
    private readonly sideFiles: SideFiles,
  ) {
    sideFiles.locations = () => this.locations();
  }

  /** Sets the task's total to the file's size. Closes a caller's source if it fails. */
  static async open(
    source: Source,
    options: OpenOptions,
    normalizeLocation: (key: string) => string | undefined,
    task: Task,
  ): Promise<ModelFiles> {
    try {
      const network = networkOf(source, options);
      const folder = (Object(source) as Partial<File>).webkitRelativePath?.replace(/[^/]*$/, "") ?? "";
      const sideFiles = new SideFiles(network, folder, normalizeLocation, options.externalData);
      const onDownload = (done: number, total: number): void => {
        if (total < done) return task.check();
        task.total = total;
        task.report((DOWNLOAD_SHARE * done) / total);
      };
      const main = await abortable(openSource(source, "source", network, task.signal, onDownload), task.signal);
      task.total = main.size;
      return new ModelFiles(main, sideFiles);
    } catch (error) {
      await closeUnopened(source);
      throw error;
    }
  }

  /** The same file each time, until it is rejected or supplied anew. */
  sideFile(location: string, task: Task): Promise<OpenFile> {
    return this.sideFiles.open(location, this.main, task.signal);
  }

  /** Has a side file that turned out to be unusable looked up afresh, when its download may have finished. */
  reject(location: string): void {
    this.sideFiles.reject(location);
  }

  add(externalData: ExternalData): void {
    this.sideFiles.add(externalData);
  }

  checkOpen(): void {
    if (this.#closing) fail("IO", "The model is closed. Open it again.");
  }

  close(): Promise<void> {
    return (this.#closing ??= Promise.all([this.main.close?.(), this.sideFiles.close()]).then(() => undefined));
  }
}
