import { useEffect, useState } from "preact/hooks";
import { toFailure } from "../protocol";
import { fromDrop } from "../state/files";
import { notice } from "../state/notice";
import { model, receiveDrop, tab } from "../state/session";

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
      fromDrop(transfer)
        .then(receiveDrop)
        .catch((error) => (notice.value = { title: "Could not read what was dropped", failure: toFailure(error) }));
    });
    return () => controller.abort();
  }, []);

  return isOver ? (
    <div class="drop-overlay">{model.value && tab.value === "compare" ? "Drop to compare" : "Drop to open"}</div>
  ) : null;
}
