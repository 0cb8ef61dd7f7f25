// Gathers the files that were chosen or dropped, and tells models from their side files.
import type { ModelSource, PickedFile } from "../protocol";

export const fromList = (files: Iterable<File>): PickedFile[] =>
  Array.from(files, (file) => ({ path: file.webkitRelativePath || file.name, file }));

async function fromEntry(entry: FileSystemEntry): Promise<PickedFile[]> {
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject));
    return [{ path: entry.fullPath.slice(1), file }];
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const files: PickedFile[][] = [];
  for (;;) {
    // A folder is listed a hundred entries at a time.
    const entries = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (entries.length === 0) return files.flat();
    files.push(...(await Promise.all(entries.filter(({ name }) => name !== ".git").map(fromEntry))));
  }
}

export async function fromDrop({ items, files }: DataTransfer): Promise<PickedFile[]> {
  const entries = Array.from(items).flatMap((item) => item.webkitGetAsEntry() ?? []);
  if (!entries.some((entry) => entry.isDirectory)) return fromList(files);
  return (await Promise.all(entries.map(fromEntry))).flat();
}

export const isModelFile = ({ path }: PickedFile) => /\.onnx$/i.test(path);

/** The models among some files, shortest path first: model.onnx comes before its variants. */
export function sourcesAmong(files: PickedFile[]): ModelSource[] {
  const groups = [files.filter(isModelFile), files.filter(({ path }) => /\.pb$/i.test(path)), files];
  const mains = groups.find((group) => group.length > 0) ?? [];
  return [...mains]
    .sort((a, b) => a.path.length - b.path.length || a.path.localeCompare(b.path))
    .map((main) => ({ main, others: files }));
}

export function nameOf(source: ModelSource): string {
  if ("main" in source) return source.main.file.name;
  const last =
    source.url
      .replace(/[?#].*/, "")
      .split("/")
      .findLast(Boolean) ?? source.url;
  try {
    return decodeURIComponent(last);
  } catch {
    return last;
  }
}
