// The files beside a model that hold its weights: which were added to it, and which cannot be used.
import { signal } from "@preact/signals";
import type { Failure, ModelSource, PickedFile } from "../protocol";
import { ask } from "./client";

/** Whatever was read before this rose is read again. */
export const sideFileAttempts = signal(0);

/** Why an open model's side files cannot be used, by its handle. Each failure has a `location`. */
export const sideFileProblems = signal<ReadonlyMap<number, Failure[]>>(new Map());

/** Whether the top of the page already gives this failure's reason and remedy. */
export const isToldOf = ({ location }: Failure) =>
  [...sideFileProblems.value.values()].some((problems) => problems.some((problem) => problem.location === location));

/** They are added again when Back reopens the model. */
export const addedFiles = new WeakMap<ModelSource, PickedFile[]>();

export const retrySideFiles = () => void (sideFileAttempts.value += 1);

export async function addSideFiles({ handle, source }: { handle: number; source: ModelSource }, files: PickedFile[]) {
  addedFiles.set(source, [...(addedFiles.get(source) ?? []), ...files]);
  await ask("addSideFiles", { model: handle, files });
  retrySideFiles();
}

export const isNamedBy = (location: string, { file }: PickedFile) => location.split("/").at(-1) === file.name;
