// The models that are open, each under a handle.
import { openModel, type Model, type TaskOptions } from "onnx-tensors";
import type { ModelSource, PickedFile } from "../protocol";
import { toRow, type Row } from "./rows";
import { summarize } from "./summary";

const opened = new Map<number, { model: Model; rows: Row[]; folder: string }>();
let lastHandle = 0;

function entryOf(handle: number) {
  const entry = opened.get(handle);
  if (!entry) throw new Error("The model is no longer open.");
  return entry;
}

export const modelOf = (handle: number) => entryOf(handle).model;
export const rowsOf = (handle: number) => entryOf(handle).rows;

export async function open(source: ModelSource, task: TaskOptions) {
  const model = await openModel("url" in source ? source.url : source.main.file, task);
  const handle = ++lastHandle;
  const rows = model.tensors.map(toRow);
  opened.set(handle, { model, rows, folder: "url" in source ? "" : source.main.path.replace(/[^/]*$/, "") });
  if ("others" in source) addSideFiles({ model: handle, files: source.others });
  return { handle, rows, summary: summarize(model) };
}

export async function close(handle: number) {
  const model = modelOf(handle);
  opened.delete(handle);
  await model.close();
}

export function addSideFiles({ model: handle, files }: { model: number; files: PickedFile[] }) {
  const { model, folder } = entryOf(handle);
  // The files of a dropped folder do not know their own paths, so those are given as well.
  const inFolder = files.filter(({ path }) => path.startsWith(folder));
  model.addExternalData(files.map(({ file }) => file));
  model.addExternalData(Object.fromEntries(inFolder.map(({ path, file }) => [path.slice(folder.length), file])));
}

/** The side files that are absent, or that do not hold what the model says. */
export async function missingSideFiles(handle: number, task: TaskOptions): Promise<string[]> {
  const model = modelOf(handle);
  if (!model.tensors.some((info) => info.external)) return [];
  const locations = (await model.validate(task)).flatMap(({ code, tensorId }) => {
    const info = code === "EXTERNAL_DATA" && tensorId !== undefined ? model.tensor(tensorId) : undefined;
    return info?.external && !info.problem ? [info.external.location] : [];
  });
  return [...new Set(locations)];
}
