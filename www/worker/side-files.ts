// Gives a model its side files, and keeps it from reading one whose size shows that it is not the model's own.
import type { TaskOptions } from "onnx-tensors";
import { toFailure, type Failure, type PickedFile } from "../protocol";
import { entryOf, type Misfit } from "./models";

interface SideFileProblem extends Failure {
  location: string;
  /** For a file of the wrong size: whether it is read all the same. */
  isAccepted?: boolean;
}

/** The files of a dropped folder do not know their own paths, so those are given as locations. */
export const byLocation = (files: PickedFile[], folder: string) =>
  Object.fromEntries(
    files.flatMap(({ path, file }) => (path.startsWith(folder) ? [[path.slice(folder.length), file]] : [])),
  );

/** They replace any earlier files of the same names. */
export async function addSideFiles({ model: handle, files }: { model: number; files: PickedFile[] }) {
  if (files.length === 0) return;
  const entry = entryOf(handle);
  const { model, folder, misfits } = entry;
  entry.results = new Map();
  model.addExternalData(files.map(({ file }) => file));
  model.addExternalData(byLocation(files, folder));
  const names = new Set(files.map(({ file }) => file.name));
  for (const location of misfits.keys()) if (names.has(location.replace(/.*\//, ""))) misfits.delete(location);
  await sideFileProblems(handle, {});
}

export function acceptSideFiles(handle: number) {
  const entry = entryOf(handle);
  entry.results = new Map();
  for (const misfit of entry.misfits.values()) misfit.isAccepted = true;
}

function refuse(handle: number, location: string, failure: Failure) {
  const entry = entryOf(handle);
  const misfit: Misfit = { failure, isAccepted: false };
  entry.misfits.set(location, misfit);
  entry.results = new Map();
  // The latest lookup is asked first, and for as long as it throws.
  entry.model.addExternalData((asked) => {
    if (entry.misfits.get(asked) === misfit && !misfit.isAccepted) throw new Error("its size does not fit the model");
    return undefined;
  });
}

/** One for each side file that cannot be used, or should not be. */
export async function sideFileProblems(handle: number, task: TaskOptions): Promise<SideFileProblem[]> {
  const { model, misfits } = entryOf(handle);
  try {
    return (await model.sideFiles(task)).flatMap(({ location, problem, warning }) => {
      const found = problem ?? warning;
      if (found?.expected !== undefined && !misfits.has(location)) refuse(handle, location, toFailure(found));
      const { failure = found && toFailure(found), isAccepted } = misfits.get(location) ?? {};
      return failure ? [{ ...failure, location, isAccepted }] : [];
    });
  } catch (error) {
    // A server that is down ends the call.
    const { location, ...failure } = toFailure(error);
    if (location === undefined) throw error;
    return [{ ...failure, location }];
  }
}
