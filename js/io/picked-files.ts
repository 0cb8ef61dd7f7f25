// Finds a side file among Files, of which a browser tells the name and at most a relative path.
import { refuse } from "../base/arguments.js";
import { failToFind } from "./file.js";

const pathOf = (file: File): string => file.webkitRelativePath || file.name;
const folderOf = (path: string): string => path.replace(/[^/]*$/, "");

/** "a/b/c", "b/c" and "c". */
function endingsOf(path: string): string[] {
  return [path, ...Array.from(path.matchAll(/\//g), ({ index }) => path.slice(index + 1))];
}

function groupBy<T>(items: Iterable<T>, keysOf: (item: T) => string[]): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) for (const key of keysOf(item)) if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  return groups;
}

/** What is known of the model's own file. */
export interface Owner {
  readonly file: Partial<File>;
  readonly size: () => number;
  /** Every location that it names. */
  readonly locations: () => Iterable<string>;
}

export class PickedFiles {
  /** Both kept and read again: a list may have been emptied since, or added to. */
  readonly #files = new Set<File>();
  #byPath = new Map<string, File>();
  #byEnding = new Map<string, File[]>();
  #modelsByFolder = new Map<string, File[]>();
  #locationsByEnding: Map<string, string[]> | undefined;

  constructor(
    private readonly given: Iterable<File>,
    private readonly owner: Owner,
  ) {
    this.refresh();
  }

  refresh(): void {
    const { size } = this.#files;
    for (const file of this.given)
      this.#files.add(typeof file?.name === "string" ? file : refuse("Each of externalData", "a File", file));
    if (this.#files.size === size) return;
    this.#byPath = new Map(Array.from(this.#files, (file) => [pathOf(file), file]));
    this.#byEnding = groupBy(this.#files, (file) => endingsOf(pathOf(file)));
    this.#modelsByFolder = groupBy(this.#files, (file) => (/\.onnx$/i.test(file.name) ? [folderOf(pathOf(file))] : []));
  }

  /** Whether a folder holds models, and ours is not among them. */
  #isForeign(folder: string): boolean {
    const { file, size } = this.owner;
    const isOurs = (model: File): boolean => model.size === size() && model.name === (file.name ?? model.name);
    return folder !== "" && this.#modelsByFolder.get(folder)?.some(isOurs) === false;
  }

  find(location: string): File | undefined {
    const path = folderOf(this.owner.file.webkitRelativePath ?? "") + location;
    const exact = this.#byPath.get(path);
    if (exact) return exact;
    // What is known of the two paths must agree: one is the end of the other.
    const longer = (this.#byEnding.get(path) ?? []).filter(
      (file) => !this.#isForeign(pathOf(file).slice(0, -location.length)),
    );
    const shorter = endingsOf(path).flatMap((ending) =>
      this.#byPath.has(ending) ? (this.#byEnding.get(ending) ?? []).filter((file) => pathOf(file) === ending) : [],
    );
    const [file, second] = [...longer, ...shorter];
    if (!file) return undefined;
    // A bare name says nothing of its folder, so it could be any location that ends in it.
    this.#locationsByEnding ??= groupBy(new Set(this.owner.locations()), endingsOf);
    if (second || this.#locationsByEnding.get(pathOf(file))?.some((other) => other !== location)) {
      const hint = "Pass externalData as a record keyed by location.";
      failToFind("EXTERNAL_DATA", "Several files or locations share its name.", hint);
    }
    return file;
  }
}
