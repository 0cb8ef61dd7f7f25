import { useMemo, useState } from "preact/hooks";
import { formatBox } from "../../report/format";
import type { TensorKey } from "../protocol";
import type { Span } from "../../report/shapes";
import { useAnswer } from "../state/use-task";
import { Unfinished } from "../widgets/Note";
import { Cell, List } from "../widgets/List";

interface Props {
  tensor: TensorKey;
  count: number;
  onJump: (index: number[]) => void;
}

/** The entries that a sparse tensor stores. Only those in view are read. */
export function Entries({ tensor, count, onJump }: Props) {
  const [span, setSpan] = useState<Span>([0, 0]);
  const task = useAnswer("Reading entries", "sparseEntries", { tensor, span });
  const rows = useMemo(() => ({ length: count }), [count]);
  const entryAt = (row: number) => task.latest?.entries[row - task.latest.start];
  if (task.isStopped) return <Unfinished task={task} what="the entries" />;
  return (
    <List
      label="Stored entries"
      class="entries"
      rows={rows}
      rowHeight={28}
      header={["Index", "Stored value"]}
      cells={(_, row) => {
        const entry = entryAt(row);
        return [entry && formatBox(entry.index), entry?.text].map((text, column) => <Cell key={column}>{text}</Cell>);
      }}
      onSelect={(_, row) => {
        const entry = entryAt(row);
        if (entry) onJump(entry.index);
      }}
      onShow={setSpan}
    />
  );
}
