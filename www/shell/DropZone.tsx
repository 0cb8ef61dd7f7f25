import { signal } from "@preact/signals";
import { fromDrop } from "../state/files";
import { receiveFiles, type Purpose } from "../state/intake";
import { model, tab, type Tab } from "../state/session";

const PURPOSES: Partial<Record<Tab, Purpose>> = { compare: "compare", run: "run", shrink: "run" };

const purpose = (): Purpose => (model.value && PURPOSES[tab.value]) ?? "open";

const isOver = signal(false);

/** The whole page takes dropped files. */
function onDrag(event: DragEvent) {
  const { type, dataTransfer, relatedTarget } = event;
  if (!dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  isOver.value = type === "dragleave" ? relatedTarget !== null : type !== "drop";
  if (type === "drop") void receiveFiles(purpose(), fromDrop(dataTransfer));
}

// Without "dragenter", a drop is refused if the element under the pointer has just changed.
for (const type of ["dragenter", "dragover", "dragleave", "drop"] as const) document.addEventListener(type, onDrag);

export function DropZone() {
  const text = purpose() === "run" ? "Drop samples, or a model" : `Drop to ${purpose()}`;
  return isOver.value ? <div class="drop-overlay">{text}</div> : null;
}
