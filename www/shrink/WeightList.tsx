// What becomes of each weight. Each can be given a format of its own.
import { useState } from "preact/hooks";
import { formatBytes, formatCount } from "../../report/format";
import type { Result } from "../state/client";
import type { OpenModel } from "../state/models";
import { useAnswer } from "../state/use-task";
import { Cell, List, NameCell } from "../widgets/List";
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
  const task = useAnswer("Sorting", "arrange", order);
  const ids = task.latest?.ids ?? new Uint32Array();

  function choose(some: Iterable<number>, choice: string) {
    const next = new Map(choices);
    for (const id of some) {
      if (choice === AUTOMATIC) next.delete(id);
      else next.set(id, choice as Choice);
    }
    onChoose(next);
  }

  function cellsOf(id: number) {
    const [row, choice] = [rows[id], choices.get(id)];
    if (!row) return null;
    const change = choice === "keep" ? undefined : plan?.changed?.get(id);
    const outcome = change
      ? `${row.format} → ${change.format}, ${formatBytes(row.bytes)} → ${formatBytes(change.byteLength)}`
      : `Stays ${row.format}, ${formatBytes(row.bytes)}. ${plan?.skipped?.get(id) ?? ""}`.trim();
    return (
      <>
        <NameCell text={row.label} />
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
        <SearchBox label="Search weights" value={search} isAnswered={task.value !== undefined} onInput={setSearch} />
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
        rows={task.latest?.ids}
        isStale={!task.value}
        cells={cellsOf}
        onSelect={(id) => document.getElementById(`format-${id}`)?.focus()}
      />
    </>
  );
}
