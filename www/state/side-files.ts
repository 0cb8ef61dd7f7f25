// The files beside a model that hold its weights: which were added to it, and which cannot be used.
import { signal } from "@preact/signals";
import type { Failure, ModelSource, PickedFile } from "../protocol";
import { ask } from "./client";
import { notice } from "./notice";
import { runTask } from "./tasks";

/** Whatever was read before this rose is read again. */
export const sideFileAttempts = signal(0);

/** Why an open model's side files cannot be used, by its handle. Each failure has a `location`. */
export const sideFileProblems = signal<ReadonlyMap<number, Failure[]>>(new Map());

/** Whether a note on the side file already gives this failure's reason and remedy. */
export const isToldOf = ({ location }: Failure) =>
  [...sideFileProblems.value.values()].some((problems) => problems.some((problem) => problem.location === location));

/** They are added again when Back reopens the model. */
export const addedFiles = new WeakMap<ModelSource, PickedFile[]>();

export const retrySideFiles = () => void (sideFileAttempts.value += 1);

export async function addSideFiles({ handle, source }: { handle: number; source: ModelSource }, files: PickedFile[]) {
  const replaced = new Set(files.map(({ path }) => path));
  addedFiles.set(source, [...(addedFiles.get(source) ?? []).filter(({ path }) => !replaced.has(path)), ...files]);
  const { failure } = await runTask("Adding side files", () => ask("addSideFiles", { model: handle, files }));
  if (failure) notice.value = { title: "Could not add the side files", failure };
  retrySideFiles();
}

/** Reads those whose size does not fit all the same. */
export const acceptSideFiles = (handle: number) => ask("acceptSideFiles", handle).finally(retrySideFiles);

export const looksLikeSideFile = ({ path }: PickedFile) => /(data(_\d+)?|\.bin|weights?)$/i.test(path);

export const isNamedBy = (location: string, { file }: PickedFile) => location.split("/").at(-1) === file.name;
