// What becomes of each weight. Choosing one exempts it.
import { useState } from "preact/hooks";
import { formatBytes, formatCount } from "../../report/format";
import { ask, type Result } from "../state/client";
import type { OpenModel } from "../state/models";
import { useTask } from "../state/use-task";
import { Cell, List } from "../widgets/List";
import { Name } from "../widgets/Name";
import { SearchBox } from "../widgets/SearchBox";

interface Props {
  model: OpenModel;
  plan?: Result<"planShrinking">;
  kept: ReadonlySet<number>;
  onKeep: (ids: ReadonlySet<number>) => void;
}

export function WeightList({ model: { handle, rows }, plan, kept, onKeep }: Props) {
  const [search, setSearch] = useState("");
  const order = { model: handle, search, showsAll: false, isRanked: true, key: "bytes", descending: true } as const;
  const task = useTask("Sorting", (options) => ask("arrange", order, options), order);
  const ids = task.latest?.ids ?? new Uint32Array();
  const areKept = (some: Uint32Array) => some.length > 0 && some.every((id) => kept.has(id));

  function toggle(some: Uint32Array) {
    const [next, action] = [new Set(kept), areKept(some) ? "delete" : "add"] as const;
    for (const id of some) next[action](id);
    onKeep(next);
  }

  function cellsOf(position: number) {
    const id = ids[position] ?? -1;
    const [row, change] = [rows[id], kept.has(id) ? undefined : plan?.changed?.get(id)];
    const outcome = kept.has(id)
      ? `Stays ${row?.format}`
      : change
        ? `${row?.format} → ${change.format}`
        : (plan?.skipped?.get(id) ?? row?.format);
    return (
      row && (
        <>
          <Cell class="name">
            {kept.has(id) && <span class="tag">kept</span>}
            <Name text={row.label} />
          </Cell>
          <Cell>{formatBytes(change?.byteLength ?? row.bytes)}</Cell>
          <Cell class="minor" title={outcome}>
            {outcome}
          </Cell>
          <Cell class="minor">{change && `of ${formatBytes(row.bytes)}`}</Cell>
        </>
      )
    );
  }

  return (
    <>
      <div class="toolbar">
        <SearchBox
          label="Search weights"
          value={search}
          isAnswered={task.value !== undefined}
          onInput={setSearch}
          onEnter={() => undefined}
        />
        <button class="button" disabled={!task.value || ids.length === 0} onClick={() => toggle(ids)}>
          {areKept(ids) ? "Shrink" : "Keep"} {search ? "these" : "all"} {formatCount(ids.length)}
        </button>
        <p class="muted hint">Select a weight to keep it as it is.</p>
      </div>
      <List
        label="Weights to shrink"
        class="shrinking"
        count={ids.length}
        rowHeight={50}
        order={task.latest}
        isStale={!task.value}
        cells={cellsOf}
        selected={-1}
        onSelect={(position) => toggle(ids.subarray(position, position + 1))}
      />
    </>
  );
}
