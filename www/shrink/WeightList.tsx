// What becomes of each weight. Each can be given a format of its own.
import { useState } from "preact/hooks";
import { formatBytes, formatCount } from "../../report/format";
import { ask, type Result } from "../state/client";
import type { OpenModel } from "../state/models";
import { useTask } from "../state/use-task";
import { Cell, List } from "../widgets/List";
import { Name } from "../widgets/Name";
import { Stopped } from "../widgets/Note";
import { SearchBox } from "../widgets/SearchBox";
import type { Choice } from "../worker/shrink";

interface Props {
  model: OpenModel;
  plan?: Result<"planShrinking">;
  choices: ReadonlyMap<number, Choice>;
  onChoose: (choices: ReadonlyMap<number, Choice>) => void;
}

const AUTOMATIC = "automatic";
const OPTIONS = [AUTOMATIC, "keep", "float16", "int8", "int4"].map((choice) => <option key={choice}>{choice}</option>);

export function WeightList({ model: { handle, rows }, plan, choices, onChoose }: Props) {
  const [search, setSearch] = useState("");
  const order = { model: handle, search, showsAll: false, isRanked: true, key: "bytes", descending: true } as const;
  const task = useTask("Sorting", (options) => ask("arrange", order, options), order);
  const ids = task.latest?.ids ?? new Uint32Array();

  function choose(some: Iterable<number>, choice: string) {
    const next = new Map(choices);
    for (const id of some) {
      if (choice === AUTOMATIC) next.delete(id);
      else next.set(id, choice as Choice);
    }
    onChoose(next);
  }

  function cellsOf(position: number) {
    const id = ids[position] ?? -1;
    const [row, choice] = [rows[id], choices.get(id)];
    if (!row) return null;
    const change = choice === "keep" ? undefined : plan?.changed?.get(id);
    const outcome = change
      ? `${row.format} → ${change.format}, ${formatBytes(row.bytes)} → ${formatBytes(change.byteLength)}`
      : `Stays ${row.format}, ${formatBytes(row.bytes)}. ${plan?.skipped?.get(id) ?? ""}`.trim();
    return (
      <>
        <Cell class="name">
          <Name text={row.label} />
        </Cell>
        <Cell class="format">
          <select
            id={`format-${id}`}
            class={choice && "chosen"}
            aria-label={`Format of ${row.label}`}
            tabIndex={-1}
            value={choice ?? AUTOMATIC}
            onChange={({ currentTarget }) => choose([id], currentTarget.value)}
          >
            {OPTIONS}
          </select>
        </Cell>
        <Cell class="minor" title={outcome}>
          {outcome}
        </Cell>
      </>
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
        <select
          aria-label="Format of all that are listed"
          disabled={!task.value || ids.length === 0}
          value=""
          onChange={({ currentTarget }) => choose(ids, currentTarget.value)}
        >
          <option value="" hidden>
            Set {search ? "these" : "all"} {formatCount(ids.length)}
          </option>
          {OPTIONS}
        </select>
      </div>
      <Stopped task={task} what="the list" />
      <List
        label="Weights to shrink"
        class="two-by-two shrinking"
        count={ids.length}
        rowHeight={50}
        order={task.latest}
        isStale={!task.value}
        cells={cellsOf}
        selected={-1}
        onSelect={(position) => document.getElementById(`format-${ids[position]}`)?.focus()}
      />
    </>
  );
}
