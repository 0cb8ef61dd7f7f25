import type { TaskOptions } from "onnx-tensors";
import type { Subject } from "../protocol";
import { ask } from "../state/client";
import { useTask } from "../state/use-task";

/** For a readout: the scale and the zero point of one stored code. Nothing for other values. */
export function CodeParameters({ subject, index }: { subject: Subject; index: readonly number[] }) {
  const read =
    "id" in subject && subject.stored
      ? (task: TaskOptions) => ask("codeParameters", { tensor: subject, index }, task)
      : undefined;
  const { value, failure } = useTask("Reading a scale", read, [subject, index]);
  if (failure) return <span class="invalid"> Could not read its scale.</span>;
  return value ? <span class="muted">{` with scale ${value.scale} and zero point ${value.zeroPoint}`}</span> : null;
}
