// Keeps the browser's history in step with the screen, so that Back, Forward and shared links work.
import { effect } from "@preact/signals";
import { queryOf, screenOf } from "./address";
import { takeTurn } from "./models";
import { notice, type Notice } from "./notice";
import { goTo, model, screen, show, WELCOME, type Screen } from "./session";
import { nameOf } from "./sources";

/** The state of a history entry, which outlasts a reload. */
interface Entry {
  key: number;
  /** Counts the entries. */
  position: number;
  /** The name of a model from disk that it shows. */
  fileName?: string;
  /** The earliest of the entries up to this one that a reload turns into the first screen. */
  blankSince?: number;
}

/** The screens by their entries' keys, since files cannot go into an address. A reload empties it. */
const visited = new Map<number | undefined, Screen>();

const currentEntry = () => (history.state as Entry | null) ?? undefined;

let lastPosition = Infinity;
/** What to say once the entries that show nothing are skipped. */
let pending: Notice | undefined;

function record(now: Screen, method: "pushState" | "replaceState") {
  const [before, query] = [currentEntry(), queryOf(now).toString()];
  const position = (before?.position ?? 0) + (method === "pushState" ? 1 : 0);
  const fromDisk = [now.first, now.second].find((source) => source && "main" in source);
  const entry: Entry = {
    key: Math.random(),
    position,
    fileName: fromDisk && nameOf(fromDisk),
    blankSince: query ? undefined : (before?.blankSince ?? position),
  };
  visited.set(entry.key, now);
  history[method](entry, "", query ? `?${query}` : location.pathname);
  lastPosition = position;
}

const viewOf = ({ tab, isSwapped, selection, module }: Screen) => JSON.stringify([tab, isSwapped, selection, module]);

const isSame = (a: Screen, b?: Screen) => b && a.first === b.first && a.second === b.second && viewOf(a) === viewOf(b);

const lostNotice = (name: string): Notice => ({
  title: `${name} is no longer open`,
  lines: ["A reload ends the page's access to files on your disk. Choose or drop it again."],
});

/** An address that fails to open stays, so that reloading tries it again. */
async function restore(query: URLSearchParams, said?: Notice) {
  const isLatest = takeTurn();
  notice.value = said;
  const restored = await screenOf(query, () => restore(query));
  if (!restored || !isLatest()) return;
  record(restored, "replaceState");
  show(restored);
}

function arrive() {
  const entry = currentEntry();
  const { position = 0, blankSince = position, fileName } = entry ?? {};
  const [known, isGoingBack] = [visited.get(entry?.key), position < lastPosition];
  const said = fileName === undefined ? pending : lostNotice(fileName);
  [lastPosition, pending] = [position, undefined];
  if (known) return void goTo(known);
  if (!isGoingBack || blankSince === position) return void restore(new URLSearchParams(location.search), said);
  // Back would otherwise go through one first screen for each step that was taken in the lost model.
  visited.set(entry?.key, WELCOME);
  show(WELCOME);
  notice.value = pending = said;
  history.go(-Math.min(position - blankSince, history.length - 1));
}

export function followHistory() {
  history.scrollRestoration = "manual";
  addEventListener("popstate", arrive);
  let shown = screen.value;
  effect(() => {
    const now = screen.value;
    if (now !== shown && !isSame(now, visited.get(currentEntry()?.key))) record(now, "pushState");
    shown = now;
    document.title = model.value ? `${model.value.name} · onnx-tensors` : "onnx-tensors";
  });
  arrive();
}
