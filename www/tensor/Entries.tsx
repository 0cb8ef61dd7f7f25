import type { TaskOptions } from "onnx-tensors";
import { useState } from "preact/hooks";
import { formatBox } from "../../report/format";
import type { TensorKey } from "../protocol";
import type { Span } from "../../report/shapes";
import { ask } from "../state/client";
import { useTask } from "../state/use-task";
import { Unfinished } from "../widgets/Note";
import { Cell, List } from "../widgets/List";

/** The entries that a sparse tensor stores. */
export function Entries({
  tensor,
  count,
  onJump,
}: {
  tensor: TensorKey;
  count: number;
  onJump: (index: number[]) => void;
}) {
  const [span, setSpan] = useState<Span>([0, 0]);
  const read = async (task: TaskOptions) => ({
    start: span[0],
    entries: await ask("sparseEntries", { tensor, span }, task),
  });
  const task = useTask("Reading entries", read, [tensor, span]);
  const entryAt = (row: number) => task.latest?.entries[row - task.latest.start];
  if (task.failure || task.isCancelled) return <Unfinished task={task} what="the entries" />;
  return (
    <List
      label="Stored entries"
      class="entries"
      count={count}
      rowHeight={28}
      header={["Index", "Stored value"].map((text) => (
        <div key={text} role="columnheader">
          {text}
        </div>
      ))}
      cells={(row) => {
        const entry = entryAt(row);
        return [entry && formatBox(entry.index), entry?.text].map((text, column) => <Cell key={column}>{text}</Cell>);
      }}
      selected={-1}
      onSelect={(row) => {
        const entry = entryAt(row);
        if (entry) onJump(entry.index);
      }}
      onShow={setSpan}
    />
  );
}
