// Opens a model from its files or its URL.
import { openModel, type TaskOptions } from "onnx-tensors";
import { sideLocations } from "../../report/tensor-facts";
import { folderOf, type ModelSource, type PickedFile } from "../protocol";
import { hold } from "./models";
import { toRow } from "./rows";
import { addSideFiles, byLocation } from "./side-files";
import { summarize } from "./summary";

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
  const headers = token ? { authorization: `Bearer ${token}` } : undefined;
  const model = await ("main" in source
    ? openModel(source.main.file, { ...task, externalData: { ...byLocation(added, ""), ...byLocation(near, folder) } })
    : openModel(source.url, { ...task, headers }));
  const handle = hold(model, folder, "url" in source ? { url: source.url, headers } : undefined);
  await addSideFiles({ model: handle, files: near });
  await addSideFiles({ model: handle, files: added });
  return { handle, rows: model.tensors.map(toRow), locations: [...sideLocations(model)], summary: summarize(model) };
}
