// Says what went wrong and what to do about it.
import type { ErrorCode } from "onnx-tensors";
import type { ComponentChildren } from "preact";
import type { Failure } from "../protocol";
import type { Task } from "../state/use-task";

const EXPORT_AGAIN =
  "The file holds something invalid. Export the model again, or report it to the tool that wrote it.";

const REMEDIES: Partial<Record<string, string>> = {
  MALFORMED: "The file is damaged or is not ONNX. Download or export it again.",
  TRUNCATED: "Download or copy the file again, and compare its size with the original's.",
  WRONG_FORMAT: "The viewer opens ONNX models (.onnx) and single tensors (.pb).",
  INVALID_DTYPE: EXPORT_AGAIN,
  INVALID_SHAPE: EXPORT_AGAIN,
  SIZE_MISMATCH: EXPORT_AGAIN,
  INVALID_DATA: EXPORT_AGAIN,
  INVALID_SPARSE: EXPORT_AGAIN,
  INVALID_QUANTIZATION: "The stored values can still be shown.",
  EXTERNAL_DATA: "Add the side file that was exported with this model.",
  TOO_LARGE: "Zoom in and work on the visible slice instead.",
  IO: "For a URL, check that it leads to the file itself and that its server allows cross-origin requests (CORS), or download the file and drop it here. For a file, choose it again.",
  UNEXPECTED: "Check what you entered, or reload the page and try again.",
} satisfies Partial<Record<ErrorCode | "UNEXPECTED", string>>;

export function FailureNote({
  title,
  failure,
  children,
}: {
  title: string;
  failure: Failure;
  children?: ComponentChildren;
}) {
  return (
    <div class="note failure" role="alert">
      <div>
        <strong>{title}</strong>
        <p>{failure.message}</p>
        <p class="muted">{REMEDIES[failure.code]}</p>
      </div>
      {children}
    </div>
  );
}

/** Stands in for a task's result until there is one. */
export function Unfinished({ task, what }: { task: Task<unknown>; what: string }) {
  const again = (
    <button class="button" onClick={task.retry}>
      Try again
    </button>
  );
  if (task.failure)
    return (
      <FailureNote title={`Could not get ${what}`} failure={task.failure}>
        {again}
      </FailureNote>
    );
  if (task.isCancelled)
    return (
      <div class="note">
        <p>Cancelled before getting {what}.</p>
        {again}
      </div>
    );
  return task.value === undefined ? <p class="waiting">Getting {what}…</p> : null;
}
