// The files that hold a model's external data: found, opened on first need, and checked.
import { refuse } from "../base/arguments.js";
import { isBytes } from "../base/bytes.js";
import { fail, quote, TensorError } from "../base/errors.js";
import { failRead, type OpenFile } from "./file.js";
import type { Network } from "./http-client.js";
import { SharedWork } from "./shared-work.js";
import { openSource, type Source, urlOf } from "./source.js";

/**
 * Side files, looked up by location: the path within the model's folder, with `/` between its parts.
 * Files are matched by their relative path, or by their name where that is not ambiguous. Whatever
 * is missing is asked for again at the next read.
 */
export type ExternalData =
  Iterable<File> | Record<string, Source> | ((location: string) => Source | undefined | Promise<Source | undefined>);

type Lookup = (location: string) => Source | undefined | Promise<Source | undefined>;

const endsWithPath = (path: string, end: string): boolean => path === end || path.endsWith(`/${end}`);
const pathOf = (file: File): string => file.webkitRelativePath || file.name;

function recordLookup(record: Record<string, Source>, normalize: (key: string) => string | undefined): Lookup {
  return (location) => {
    const spells = (key: string): boolean => normalize(key) === location;
    const key = Object.hasOwn(record, location) ? location : Object.keys(record).find(spells);
    return key === undefined ? undefined : record[key];
  };
}

/** @internal Gives errors the code and the location of a side file. */
export function blame(location: string, error: unknown): never {
  throw TensorError.amend(error, (facts) =>
    facts.location === undefined
      ? { code: "EXTERNAL_DATA", location, message: `Side file ${quote(location)}: ${facts.message}` }
      : {},
  );
}

/** @internal */
export class SideFiles {
  /** The newest first. */
  readonly #lookups: Lookup[] = [];
  readonly #opening = new Map<string, SharedWork<OpenFile>>();
  readonly #opened = new Map<unknown, OpenFile>();
  #searchesFolder = true;
  #isClosed = false;
  /** Every location that the model names. */
  locations: () => Iterable<string> = () => [];

  /** `folder` is the model's own relative path up to its name, where it is a File from a folder. */
  constructor(
    private readonly network: Network,
    private readonly folder: string,
    private readonly normalize: (key: string) => string | undefined,
    given?: ExternalData,
  ) {
    if (given === undefined) return;
    this.add(given);
    this.#searchesFolder = false;
  }

  add(data: ExternalData): void {
    // The newcomer may replace a file that has changed on disk.
    this.#opening.clear();
    if (typeof data === "function") return void this.#lookups.unshift(data);
    if (typeof data !== "object" || data === null || isBytes(data))
      refuse("externalData", "files, a record or a function", data);
    this.#lookups.unshift(
      Symbol.iterator in data ? this.#fileLookup(data as Iterable<File>) : recordLookup(data, this.normalize),
    );
  }

  /** Without a URL of the model's own, the headers are for the first side file that is listed. */
  static firstOrigin(given?: ExternalData): string | undefined {
    const sources =
      typeof given === "object" && given !== null && !(Symbol.iterator in given) ? Object.values(given) : [];
    return sources.map((source) => urlOf(source, "externalData")).find((url) => url?.host)?.origin;
  }

  #fileLookup(given: Iterable<File>): Lookup {
    // Both kept and read again: a list may have been emptied since, or added to.
    const files = new Set<File>();
    const refresh = (): void => {
      for (const file of given)
        files.add(typeof file?.name === "string" ? file : refuse("Each of externalData", "a File", file));
    };
    refresh();
    return (location) => {
      refresh();
      const all = [...files];
      const exact = all.findLast((file) => pathOf(file) === this.folder + location);
      if (exact) return exact;
      const matches = all.filter(
        (file) => endsWithPath(pathOf(file), location) || endsWithPath(location, pathOf(file)),
      );
      const [file] = matches;
      // A bare name says nothing of its folder, so it could be any location that ends in it.
      const isRival = (other: string): boolean => other !== location && endsWithPath(other, pathOf(file as File));
      if (matches.length > 1 || (file && [...this.locations()].some(isRival))) {
        fail(
          "EXTERNAL_DATA",
          "Several files or locations share its name. Pass externalData as a record keyed by location.",
        );
      }
      return file;
    };
  }

  async #find(location: string, model: OpenFile, signal?: AbortSignal): Promise<OpenFile> {
    for (const lookup of this.#lookups) {
      const source = await (async () => lookup(location))().catch((cause: unknown) =>
        failRead("it from externalData", cause, signal),
      );
      if (source === undefined || source === null) continue;
      // A caller's own source may serve several locations, and is closed once.
      const file =
        this.#opened.get(source) ?? (await openSource(source, "Its entry in externalData", this.network, signal));
      return this.#keep(source, file);
    }
    if (model.sibling && this.#searchesFolder) return model.sibling(location, signal);
    fail("EXTERNAL_DATA", "It is missing. Supply it with the model (in code: externalData or addExternalData).");
  }

  /** A lookup can outlast the model, and nothing else would close what it gave. */
  async #keep(source: Source, file: OpenFile): Promise<OpenFile> {
    const isNew = !this.#opened.has(source);
    if (isNew && file.close) this.#opened.set(source, file);
    if (!this.#isClosed) return file;
    if (isNew) await file.close?.();
    fail("IO", "The model is closed. Open it again.");
  }

  async #open(location: string, model: OpenFile, signal?: AbortSignal): Promise<OpenFile> {
    const file = await this.#find(location, model, signal);
    return {
      size: file.size,
      isPage: file.isPage,
      view: file.view,
      read: (offset, into, signal) => file.read(offset, into, signal).catch((error: unknown) => blame(location, error)),
    };
  }

  async open(location: string, model: OpenFile, signal?: AbortSignal): Promise<OpenFile> {
    const work = this.#opening.get(location) ?? new SharedWork();
    this.#opening.set(location, work);
    return work
      .get(() => this.#open(location, model, signal), signal)
      .catch((error: unknown) => blame(location, error));
  }

  reject(location: string): void {
    this.#opening.delete(location);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.#opening.clear();
    await Promise.all([...this.#opened.values()].map((file) => file.close?.()));
  }
}
