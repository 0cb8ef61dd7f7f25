// Opens a model from its files or its URL, and gives the page what it shows of it at once.
import { openModel, type Model, type TaskOptions, type TensorInfo, type ValueInfo } from "onnx-tensors";
import { totalsOf } from "../../report/bytes-by-module";
import { displayName, formatShape } from "../../report/format";
import { formatOf, sideLocations, tagOf } from "../../report/tensor-facts";
import { folderOf, type ModelSource, type PickedFile } from "../protocol";
import { hold } from "./models";
import { addSideFiles, byLocation } from "./side-files";

export type Row = ReturnType<typeof toRow>;

/** A tensor as one line of a list. It is flat, which makes 50,000 of them cheap to send to the page. */
const toRow = (info: TensorInfo) => ({
  name: info.name,
  label: displayName(info.label),
  format: formatOf(info),
  shape: formatShape(info.logicalShape),
  bytes: info.byteLength,
  tag: tagOf(info),
});

const portLine = ({ name, type }: ValueInfo) =>
  [name, type ? `${type.dtype} ${type.shape.toString()}` : "not a tensor"] as const;

const summarize = (model: Model) => ({
  metadata: model.metadata,
  inputs: model.inputs.map(portLine),
  outputs: model.outputs.map(portLine),
  totals: totalsOf(model.tensors),
  unresolved: model.tensors.filter((info) => info.unresolved !== null).length,
});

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
