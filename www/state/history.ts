// Keeps the browser's history in step with the screen, so that Back, Forward and shared links work.
import { effect } from "@preact/signals";
import { queryOf, screenOf } from "./address";
import { opening } from "./models";
import { notice } from "./notice";
import { goTo, model, screen, show, type Screen } from "./session";

/** An entry's state is a key of this, since files cannot go into an address. A reload empties it. */
const visited = new Map<unknown, Screen>();

function record(now: Screen, method: "pushState" | "replaceState") {
  const [key, query] = [Math.random(), queryOf(now).toString()];
  visited.set(key, now);
  history[method](key, "", query ? `?${query}` : location.pathname);
}

const viewOf = ({ tab, isSwapped, selection }: Screen) => JSON.stringify([tab, isSwapped, selection]);

const isSame = (a: Screen, b?: Screen) => b && a.first === b.first && a.second === b.second && viewOf(a) === viewOf(b);

/** An address that fails to open stays, so that reloading tries it again. */
async function restore(query: URLSearchParams) {
  opening.cancel();
  notice.value = undefined;
  const restored = await screenOf(query, () => restore(query));
  if (!restored) return;
  record(restored, "replaceState");
  show(restored);
}

export function followHistory() {
  const arrive = () => {
    const known = visited.get(history.state);
    void (known ? goTo(known) : restore(new URLSearchParams(location.search)));
  };
  addEventListener("popstate", arrive);
  let shown = screen.value;
  effect(() => {
    const now = screen.value;
    if (now !== shown && !isSame(now, visited.get(history.state))) record(now, "pushState");
    shown = now;
    document.title = model.value ? `${model.value.name} · onnx-tensors` : "onnx-tensors";
  });
  arrive();
}
