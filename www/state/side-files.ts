// The files beside a model that hold its weights.
import { signal } from "@preact/signals";
import type { PickedFile } from "../protocol";
import { ask } from "./client";

/** Whatever was read before an addition is read again. */
export const sideFileAdditions = signal(0);

export async function addSideFiles(model: number, files: PickedFile[]) {
  await ask("addSideFiles", { model, files });
  sideFileAdditions.value += 1;
}
