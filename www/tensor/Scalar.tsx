import type { Subject } from "../protocol";
import { useAnswer } from "../state/use-task";
import { Unfinished } from "../widgets/Note";

/** A tensor of one value. */
export function Scalar({ subject, shape }: { subject: Subject; shape: readonly number[] }) {
  const task = useAnswer("Reading the value", "texts", { subject, box: shape.map(() => 0) });
  if (!task.value) return <Unfinished task={task} what="the value" />;
  return (
    <output class={`scalar${/^[-\d]\S*$/.test(task.value[0] ?? "") ? " unbroken" : ""}`} aria-label="Value">
      {task.value[0] || <span class="muted">(empty string)</span>}
    </output>
  );
}
