// The files that hold a model's external data: found, and opened on first need.
import { refuse } from "../base/arguments.js";
import { isBytes } from "../base/bytes.js";
import { TensorError } from "../base/errors.js";
import { abortable, checkSignal, Stopper } from "../base/signals.js";
import type { Call, Task } from "../base/task.js";
import { blame, failRead, failToFind, isOutage, type OnDownload, type OpenFile } from "./file.js";
import type { Network } from "./http-client.js";
import { type Owner, PickedFiles } from "./picked-files.js";
import { type RangeScheduler, ScheduledFile } from "./range-scheduler.js";
import { openSource, type Source, urlOf } from "./source.js";

/**
 * Side files, looked up by location: the path within the model's folder, with `/` between its parts.
 * Files are matched by their relative path, or by their name where that is not ambiguous. Whatever
 * is missing is asked for again at the next read.
 */
export type ExternalData =
  Iterable<File> | Record<string, Source> | ((location: string) => Source | undefined | Promise<Source | undefined>);

interface Lookup {
  find(location: string): Source | undefined | Promise<Source | undefined>;
  /** Takes in what the caller has changed since. */
  refresh?(): void;
  /** The last call that had it refreshed. Once for each keeps many lookups linear. */
  refreshedFor?: Call;
}

/** What is known of one location. */
interface Entry {
  file?: ScheduledFile;
  /** How many lookups there were when the file was found. Only a later one can replace it. */
  lookups: number;
  /** How often the file has been handed out and not rejected. */
  uses: number;
  wasTried?: boolean;
  /** While some call is opening it. */
  opening?: Promise<unknown>;
  /** Why it cannot be opened. One call need not find that out for each tensor. */
  readonly problems: WeakMap<Call, unknown>;
}

function recordLookup(record: Record<string, Source>, normalize: (key: string) => string | undefined): Lookup {
  let keys = new Map<string | undefined, string>();
  return {
    find(location) {
      const key = Object.hasOwn(record, location) ? location : keys.get(location);
      return key === undefined ? undefined : record[key];
    },
    refresh() {
      // Of two spellings of one location, the first counts.
      const lastToFirst = Object.keys(record).reverse();
      keys = new Map(lastToFirst.map((key) => [normalize(key), key]));
    },
  };
}

/** @internal */
export class SideFiles {
  readonly #lookups: Lookup[] = [];
  readonly #entries = new Map<string, Entry>();
  /** A caller's own source may serve several locations, and is closed once. */
  readonly #closable = new Map<unknown, OpenFile>();
  readonly #searchesFolder: boolean;

  constructor(
    private readonly network: Network,
    private readonly scheduler: RangeScheduler,
    private readonly owner: Owner,
    private readonly normalize = (key: string): string | undefined => key,
    given?: ExternalData,
  ) {
    this.#searchesFolder = given === undefined;
    if (given !== undefined) this.add(given);
  }

  add(data: ExternalData): void {
    if (typeof data === "function") return void this.#lookups.push({ find: (location) => data(location) });
    if (typeof data !== "object" || data === null || isBytes(data))
      refuse("externalData", "files, a record or a function", data);
    if (Symbol.iterator in data) this.#lookups.push(new PickedFiles(data as Iterable<File>, this.owner));
    else this.#lookups.push(recordLookup(data, this.normalize));
  }

  /** Without a URL of the model's own, the headers are for the first side file that is listed. */
  static firstOrigin(given?: ExternalData): string | undefined {
    const sources =
      typeof given === "object" && given !== null && !(Symbol.iterator in given) ? Object.values(given) : [];
    return sources.map((source) => urlOf(source, "externalData")).find((url) => url?.host)?.origin;
  }

  async #ask(lookup: Lookup, location: string, entry: Entry, call: Call): Promise<Source | undefined> {
    const isFresh = !lookup.refresh || lookup.refreshedFor === call;
    const found = isFresh || !entry.wasTried ? await lookup.find(location) : undefined;
    if (found || isFresh) return found;
    if (lookup.refreshedFor !== call) lookup.refresh?.();
    lookup.refreshedFor = call;
    return lookup.find(location);
  }

  /** Gives nothing if the entry's file stays. */
  async #find(
    location: string,
    entry: Entry,
    model: OpenFile,
    call: Call,
    signal: AbortSignal,
    onDownload: OnDownload,
  ): Promise<OpenFile | undefined> {
    for (const lookup of this.#lookups.slice(entry.lookups).reverse()) {
      const source = await this.#ask(lookup, location, entry, call).catch((cause: unknown) =>
        failRead("it from externalData", cause, signal),
      );
      if (source === undefined || source === null) continue;
      const opened =
        this.#closable.get(source) ??
        (await openSource(source, "Its entry in externalData", this.network, signal, onDownload));
      if (opened.close && !this.#closable.has(source)) {
        this.#closable.set(source, opened);
        // A lookup can outlast the model, and nothing else would close what it gave.
        if (this.scheduler.closed.aborted) await opened.close();
      }
      return this.#closable.get(source) ?? opened;
    }
    if (entry.file) return undefined;
    if (model.sibling && this.#searchesFolder) return model.sibling(location, signal, onDownload);
    failToFind("EXTERNAL_DATA", "It is missing.", "Supply it with externalData or addExternalData.");
  }

  async #open(location: string, entry: Entry, model: OpenFile, task: Task, onDownload: OnDownload): Promise<void> {
    const stopper = new Stopper().follow(task.signal).follow(this.scheduler.closed);
    const [{ signal }, lookups] = [stopper, this.#lookups.length];
    try {
      const finding = this.#find(location, entry, model, task.call, signal, onDownload);
      const found = await abortable(finding, signal).catch((error: unknown) => {
        checkSignal(signal);
        blame(location, error);
      });
      if (found) {
        // The offsets are those of the model as it was opened. If that has been exported again, so has this file.
        await model.checkUnchanged?.(signal);
        [entry.file, entry.uses] = [new ScheduledFile(found, this.scheduler, location), 0];
      }
      entry.lookups = lookups;
    } catch (error) {
      if (!isOutage(error)) entry.problems.set(task.call, error);
      throw error;
    } finally {
      stopper.release();
      [entry.wasTried, entry.opening] = [true, undefined];
    }
  }

  async open(location: string, model: OpenFile, task: Task, onDownload: OnDownload): Promise<OpenFile> {
    const entry = this.#entries.get(location) ?? { lookups: 0, uses: 0, problems: new WeakMap() };
    this.#entries.set(location, entry);
    while (!entry.file || entry.lookups < this.#lookups.length) {
      task.check();
      checkSignal(this.scheduler.closed);
      if (entry.problems.has(task.call)) throw entry.problems.get(task.call);
      const opening = entry.opening ?? this.#open(location, entry, model, task, onDownload);
      // Concurrent calls share a failure, but not the abort or the callback of the one that came first.
      const shared = (entry.opening ??= opening.catch((error: unknown) => {
        if (error instanceof TensorError && !task.signal?.aborted) throw error;
      }));
      shared.catch(() => undefined);
      await abortable(opening, task.signal);
    }
    entry.uses++;
    return entry.file;
  }

  /**
   * Takes back one `open` whose file was unusable. If all are taken back, the file is looked up afresh, since its download
   * may have finished. One that has served a tensor stays, so that no two tensors come from different versions.
   */
  reject(location: string): void {
    const entry = this.#entries.get(location);
    if (entry?.file && --entry.uses <= 0) [entry.file, entry.lookups] = [undefined, 0];
  }

  /** The caller's own sources, so far. */
  get closable(): OpenFile[] {
    return [...this.#closable.values()];
  }
}
