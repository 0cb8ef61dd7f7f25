import { useEffect, useState } from "preact/hooks";
import { fromDrop } from "../state/files";
import { receiveFiles, type Purpose } from "../state/intake";
import { model, tab, type Tab } from "../state/session";

const PURPOSES: Partial<Record<Tab, Purpose>> = { compare: "compare", run: "run", shrink: "run" };

const purpose = (): Purpose => (model.value && PURPOSES[tab.value]) ?? "open";

/** Makes the whole page take dropped files. */
export function DropZone() {
  const [isOver, setOver] = useState(false);

  useEffect(() => {
    const controller = new AbortController();
    const listen = (
      type: "dragover" | "dragleave" | "drop",
      handle: (transfer: DataTransfer, event: DragEvent) => unknown,
    ) =>
      document.addEventListener(
        type,
        (event) => {
          if (!event.dataTransfer?.types.includes("Files")) return;
          event.preventDefault();
          handle(event.dataTransfer, event);
        },
        controller,
      );
    listen("dragover", () => setOver(true));
    listen("dragleave", (_, { relatedTarget }) => setOver(relatedTarget !== null));
    listen("drop", (transfer) => {
      setOver(false);
      return receiveFiles(purpose(), fromDrop(transfer));
    });
    return () => controller.abort();
  }, []);

  return isOver ? (
    <div class="drop-overlay">{purpose() === "run" ? "Drop samples, or a model" : `Drop to ${purpose()}`}</div>
  ) : null;
}
