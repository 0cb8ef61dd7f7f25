// The models that are open in the worker, by their source.
import type { ModelSource } from "../protocol";
import { wantsToken } from "./advice";
import { ask, type Result } from "./client";
import { exportsEnded } from "./download";
import { notice, type Notice } from "./notice";
import { addedFiles } from "./side-files";
import { nameOf } from "./sources";
import { Lane } from "./tasks";

export type OpenModel = Result<"open"> & { name: string; source: ModelSource };

/** A checkpoint or a lone tensor has no graph. */
export const isRunnable = ({ summary: { metadata } }: OpenModel) =>
  metadata.format === "onnx" && metadata.irVersion > 0;

export const opened = new Map<ModelSource, OpenModel>();
const opening = new Lane();
let lastTurn = 0;

/** The result tells whether nothing has been opened since. */
export function watchTurn(): () => boolean {
  const turn = lastTurn;
  return () => turn === lastTurn;
}

/** Begins the opening of something, and ends any earlier one. */
export function takeTurn(): () => boolean {
  lastTurn++;
  opening.cancel();
  return watchTurn();
}

/** Access tokens by origin. They are in no address and no storage, so they end with the page. */
const tokens = new Map<string, string>();

const BAD_TOKEN = "The token may be mistyped or expired, or its account may lack access to this model.";

/** What a notice can offer if opening fails. `again` repeats whatever the model was opened for. */
interface Recourse {
  again: () => unknown;
  actions?: Notice["actions"];
}

/** Opens a model unless it is open. A failure becomes the notice. */
export async function load(source: ModelSource, { again, actions }: Recourse): Promise<OpenModel | undefined> {
  if (opened.has(source)) return opened.get(source);
  const name = nameOf(source);
  let origin = "";
  const { value, failure } = await opening.run(`Opening ${name}`, (task) => {
    const added = addedFiles.get(source) ?? [];
    if ("main" in source) return ask("open", { source, added }, task);
    const url = new URL(source.url, location.href);
    origin = url.origin;
    return ask("open", { source: { url: url.href }, added, token: tokens.get(origin) }, task);
  });
  if (value) return opened.set(source, { ...value, name, source }).get(source);
  if (!failure) return undefined;
  const onToken = (token: string) => tokens.set(origin, token) && again();
  const isPassing = "url" in source && failure.code === "IO";
  notice.value = {
    title: `Could not open ${name}`,
    failure,
    ...(wantsToken(failure) &&
      tokens.has(origin) && { title: `The token was not accepted for ${name}`, lines: [BAD_TOKEN] }),
    ...(wantsToken(failure) ? { onToken } : { actions: isPassing ? [{ text: "Try again", run: again }] : actions }),
  };
  return undefined;
}

export function closeAllBut(kept: (ModelSource | undefined)[]) {
  for (const [source, { handle }] of opened) {
    if (kept.includes(source)) continue;
    opened.delete(source);
    void exportsEnded().then(() => ask("close", handle));
  }
}
