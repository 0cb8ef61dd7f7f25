import type { TaskOptions } from "onnx-tensors";
import { useEffect } from "preact/hooks";
import { plural } from "../../report/format";
import { ask } from "../state/client";
import { missingFiles, type OpenModel } from "../state/session";
import { addSideFiles } from "../state/side-files";
import { useTask } from "../state/use-task";
import { FileButton } from "../widgets/FileButton";

const FILES_NAMED = 4;

/** Asks for the side files that did not come with a model. */
export function MissingFiles({ model: { handle, name, source } }: { model: OpenModel }) {
  // Over a network this would cost a request for each file, so there a tensor asks when it is read.
  const look = "main" in source ? (task: TaskOptions) => ask("missingSideFiles", handle, task) : undefined;
  const { latest: missing } = useTask("Looking for side files", look, handle);
  useEffect(() => void (missingFiles.value = new Map(missingFiles.peek()).set(handle, missing ?? [])), [missing]);
  if (!missing?.length) return null;
  return (
    <div class="note warning" role="alert">
      <div>
        <strong>
          {name} needs {plural(missing.length, "side file")}
        </strong>
        <p>
          {missing.slice(0, FILES_NAMED).join(", ")}
          {missing.length > FILES_NAMED && ", …"}
        </p>
        <p class="muted">Its weights are stored there. Drop the files or their folder on this page.</p>
      </div>
      <FileButton text="Add side files" onPick={(files) => addSideFiles(handle, files)} />
    </div>
  );
}
