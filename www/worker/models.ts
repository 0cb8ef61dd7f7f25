// The models that are open, each under a handle.
import { openModel, type Model, type TaskOptions } from "onnx-tensors";
import { sideLocations } from "../../report/tensor-facts";
import { folderOf, toFailure, type Failure, type ModelSource, type PickedFile } from "../protocol";
import { toRow } from "./rows";
import { summarize } from "./summary";

const opened = new Map<number, { model: Model; folder: string }>();
let lastHandle = 0;

function entryOf(handle: number) {
  const entry = opened.get(handle);
  if (!entry) throw new Error("The model is no longer open.");
  return entry;
}

export const modelOf = (handle: number) => entryOf(handle).model;

/** The files of a dropped folder do not know their own paths, so those are given as locations. */
const byLocation = (files: PickedFile[], folder: string) =>
  Object.fromEntries(
    files.flatMap(({ path, file }) => (path.startsWith(folder) ? [[path.slice(folder.length), file]] : [])),
  );

interface Opening {
  source: ModelSource;
  /** Side files that came apart from it. */
  added: PickedFile[];
  token?: string;
}

export async function open({ source, added, token }: Opening, task: TaskOptions) {
  const folder = "main" in source ? folderOf(source.main.path) : "";
  const others = "main" in source ? source.others : [];
  // A file of the same name in another folder belongs to another model.
  const near = others.filter(({ path }) => path.startsWith(folder) || !path.includes("/"));
  const model = await ("main" in source
    ? openModel(source.main.file, { ...task, externalData: { ...byLocation(added, ""), ...byLocation(near, folder) } })
    : openModel(source.url, { ...task, headers: token ? { authorization: `Bearer ${token}` } : undefined }));
  const handle = ++lastHandle;
  opened.set(handle, { model, folder });
  addSideFiles({ model: handle, files: near });
  addSideFiles({ model: handle, files: added });
  return { handle, rows: model.tensors.map(toRow), locations: [...sideLocations(model)], summary: summarize(model) };
}

export async function close(handle: number) {
  const model = modelOf(handle);
  opened.delete(handle);
  await model.close();
}

export function addSideFiles({ model: handle, files }: { model: number; files: PickedFile[] }) {
  const { model, folder } = entryOf(handle);
  model.addExternalData(files.map(({ file }) => file));
  model.addExternalData(byLocation(files, folder));
}

/** One failure for each side file that cannot be used. */
export async function sideFileProblems(handle: number, task: TaskOptions): Promise<Failure[]> {
  try {
    const files = await modelOf(handle).sideFiles(task);
    return files.flatMap(({ location, problem }) => (problem ? [toFailure({ ...problem, location })] : []));
  } catch (error) {
    // A server that is down ends the call.
    if (toFailure(error).location === undefined) throw error;
    return [toFailure(error)];
  }
}
