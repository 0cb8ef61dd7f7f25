// Loads the screen for shrinking when its tab is first shown.
import type { OpenModel } from "../state/models";
import { tab } from "../state/session";
import { useTask } from "../state/use-task";
import { Unfinished } from "../widgets/Note";

export function ShrinkPanel({ model }: { model: OpenModel }) {
  const task = useTask("Loading the writer", tab.value === "shrink" ? () => import("./Shrink") : undefined, null);
  if (task.latest) return <task.latest.Shrink model={model} />;
  return tab.value === "shrink" ? <Unfinished task={task} what="the writer" /> : null;
}
