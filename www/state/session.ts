// What is open and what is selected, and the actions that change it.
import { batch, signal } from "@preact/signals";
import type { ModelSource, PickedFile, TensorKey } from "../protocol";
import type { Compared } from "../worker/comparison";
import { ask, type Result } from "./client";
import { isModelFile, nameOf, sourcesAmong } from "./files";
import { notice } from "./notice";
import { addSideFiles } from "./side-files";
import { Lane } from "./tasks";

export type OpenModel = Result<"open"> & { name: string; source: ModelSource };
export type Tab = "tensors" | "problems" | "compare";
export type Pair = Compared["pairs"][number];
export type Selection = { tensor: TensorKey; place?: number[] } | { pair: Pair; models: Compared["models"] };

export const model = signal<OpenModel | undefined>(undefined);
/** The one that `model` is compared with. */
export const secondModel = signal<OpenModel | undefined>(undefined);
/** Every model among the files that came with `model`. */
export const siblings = signal<ModelSource[]>([]);
export const tab = signal<Tab>("tensors");
export const selection = signal<Selection | undefined>(undefined);
export const isCheckWanted = signal(false);
/** The side files that each open model lacks, by its handle. */
export const missingFiles = signal<ReadonlyMap<number, string[]>>(new Map());

const opening = new Lane();

export const openModels = () => [model.value, secondModel.value].filter((open) => open !== undefined);

export const modelByHandle = (handle: number) => openModels().find((open) => open.handle === handle);

async function load(source: ModelSource): Promise<OpenModel | undefined> {
  const name = nameOf(source);
  notice.value = undefined;
  const absolute = () => ("url" in source ? { url: new URL(source.url, location.href).href } : source);
  const { value, failure } = await opening.run(`Opening ${name}`, (task) => ask("open", absolute(), task));
  if (failure) notice.value = { title: `Could not open ${name}`, failure };
  return value && { ...value, name, source };
}

function replace(first: OpenModel | undefined, second: OpenModel | undefined) {
  const closing = openModels().filter((open) => open !== first && open !== second);
  batch(() => {
    model.value = first;
    secondModel.value = second;
    selection.value = undefined;
  });
  for (const { handle } of closing) void ask("close", handle);
}

/** If it fails, the model that was open stays so. */
export async function openModel(source: ModelSource, among: ModelSource[] = []): Promise<OpenModel | undefined> {
  const opened = await load(source);
  if (!opened) return undefined;
  batch(() => {
    replace(opened, undefined);
    siblings.value = among;
    tab.value = "tensors";
    isCheckWanted.value = false;
  });
  return opened;
}

export async function compareWith(source: ModelSource) {
  const opened = await load(source);
  if (!opened) return;
  replace(model.value, opened);
  tab.value = "compare";
}

export const stopComparing = () => replace(model.value, undefined);

export function closeModel() {
  opening.cancel();
  notice.value = undefined;
  replace(undefined, undefined);
}

export async function openFiles(files: PickedFile[]) {
  const sources = sourcesAmong(files);
  if (sources[0]) await openModel(sources[0], sources);
}

export async function compareWithFiles(files: PickedFile[]) {
  const [source] = sourcesAmong(files);
  if (source) await compareWith(source);
}

/** A drop means what the page is waiting for: side files, a second model, or else a new model. */
export async function receiveDrop(files: PickedFile[]) {
  const lacking = openModels().filter(({ handle }) => missingFiles.value.get(handle)?.length);
  if (lacking.length > 0 && !files.some(isModelFile))
    await Promise.all(lacking.map(({ handle }) => addSideFiles(handle, files)));
  else if (model.value && tab.value === "compare") await compareWithFiles(files);
  else await openFiles(files);
}

export function checkModel() {
  isCheckWanted.value = true;
  tab.value = "problems";
}

export function selectTensor(tensor: TensorKey, place?: number[]) {
  selection.value = { tensor, place };
}
