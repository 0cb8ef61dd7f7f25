// The pairs of a comparison, worst first, and the tensors that could not be measured.
import type { TaskOptions } from "onnx-tensors";
import { useMemo, useState } from "preact/hooks";
import { formatCount, formatFigure } from "../../report/format";
import { clamp } from "../../report/shapes";
import { formatSqnr, type Side } from "../../report/verdict";
import { ask } from "../state/client";
import type { OpenModel } from "../state/models";
import { isPair, selectedTensor, selection, selectPair, selectTensor } from "../state/session";
import { useTask } from "../state/use-task";
import { Choice } from "../widgets/Choice";
import { Cell, List } from "../widgets/List";
import { Name } from "../widgets/Name";
import { Stopped } from "../widgets/Note";
import { SearchBox } from "../widgets/SearchBox";
import type { Compared, PairRow } from "../worker/comparison";

/** The bar of a pair this good or better is empty. Sound 8-bit weights reach 35 to 45 dB. */
const CLEAN_DB = 60;

type Sides = Record<Side, OpenModel>;
type AloneRow = Compared["alone"][number];
type Listed = "weights" | "constants" | "notMeasured";

interface ListProps {
  isStale: boolean;
  onSelect: (position: number) => void;
}

function pairCells(pair: PairRow) {
  const { nonFiniteMismatches: mismatches } = pair;
  const severity = mismatches > 0 ? 1 : clamp(1 - pair.sqnrDb / CLEAN_DB, 0, 1);
  return (
    <>
      <Cell class="name">
        {pair.mark && <span class="tag broken">{pair.mark}</span>}
        <Name text={pair.label} />
      </Cell>
      <Cell>
        {mismatches > 0 ? <span class="tag broken">{formatCount(mismatches)} NaN or ∞</span> : formatSqnr(pair)}
      </Cell>
      <Cell class="minor" title={pair.match}>
        {pair.match}
      </Cell>
      <Cell class="minor">{formatFigure(pair.maxAbsError, 3)}</Cell>
      <Cell class="severity">
        <div style={{ width: `${100 * severity}%` }} />
      </Cell>
    </>
  );
}

const aloneCells = ({ side, id, reason, mark }: AloneRow, sides: Sides) => (
  <>
    <Cell class="name">
      <span class="tag broken">{mark}</span>
      <Name text={sides[side].rows[id]?.label ?? ""} />
    </Cell>
    <Cell />
    <Cell class="minor">{reason}</Cell>
    <Cell />
    <Cell />
  </>
);

function Pairs({ pairs, sides, ...list }: ListProps & { pairs: (PairRow | AloneRow)[]; sides: Sides }) {
  const [chosen, tensor] = [selection.value, selectedTensor.value];
  const cellsOf = (row?: PairRow | AloneRow) => row && ("side" in row ? aloneCells(row, sides) : pairCells(row));
  const isChosen = (row: PairRow | AloneRow) =>
    "side" in row
      ? sides[row.side].handle === tensor?.model && row.id === tensor.id
      : chosen && "pair" in chosen && isPair(row, chosen.pair);
  return (
    <List
      label="Pairs"
      class="pairs"
      count={pairs.length}
      rowHeight={50}
      order={pairs}
      header={["Label, worst first", "SQNR", "Matched", "Max error", "Damage"].map((text) => (
        <div key={text} role="columnheader">
          {text}
        </div>
      ))}
      cells={(position) => cellsOf(pairs[position])}
      selected={pairs.findIndex(isChosen)}
      {...list}
    />
  );
}

function NotMeasured({ entries, sides, ...list }: ListProps & { entries: Compared["notMeasured"]; sides: Sides }) {
  const chosen = selectedTensor.value;
  return (
    <List
      label="Not measured"
      class="leftovers"
      count={entries.length}
      rowHeight={50}
      order={entries}
      cells={(position) => {
        const { side = "reference", id = -1, reason } = entries[position] ?? {};
        return (
          <>
            <Cell class="name">
              <Name text={sides[side].rows[id]?.label ?? ""} />
            </Cell>
            <Cell class="minor" title={reason}>
              {reason}
            </Cell>
          </>
        );
      }}
      selected={entries.findIndex(({ side, id }) => sides[side].handle === chosen?.model && id === chosen.id)}
      {...list}
    />
  );
}

/** What a search finds on either side, still worst first. */
function narrowed({ alone, weights, constants, notMeasured }: Compared, matches?: Record<Side, Uint8Array>) {
  const isFound = (side: Side, id: number) => matches?.[side][id] !== 0;
  const found = (pairs: PairRow[]) =>
    pairs.filter((pair) => isFound("reference", pair.reference) || isFound("candidate", pair.candidate));
  return {
    weights: [...alone.filter(({ side, id }) => isFound(side, id)), ...found(weights)],
    constants: found(constants),
    notMeasured: notMeasured.filter(({ side, id }) => isFound(side, id)),
  };
}

export function PairList({ compared, sides }: { compared: Compared; sides: Sides }) {
  const all = useMemo(() => narrowed(compared), [compared]);
  const kinds = (
    [
      ["weights", "Weights"],
      ["constants", "Constants"],
      ["notMeasured", "Not measured"],
    ] as const
  ).filter(([kind]) => all[kind].length > 0);
  const [wanted, setListed] = useState<Listed>("weights");
  const listed = all[wanted].length > 0 ? wanted : (kinds[0]?.[0] ?? wanted);
  const [search, setSearch] = useState("");
  const look = async (options: TaskOptions) => {
    const among = (side: Side) => ask("matches", { model: sides[side].handle, search }, options);
    return { reference: await among("reference"), candidate: await among("candidate") };
  };
  const task = useTask("Searching", look, search);
  const matches = search ? task.latest : undefined;
  const isStale = search !== "" && !task.value;
  const shown = useMemo(() => narrowed(compared, matches), [compared, matches]);
  function choose(position: number) {
    const entry = shown[listed][position];
    if (entry && "side" in entry) selectTensor({ model: sides[entry.side].handle, id: entry.id });
    else if (entry) selectPair(entry);
  }

  return (
    <>
      <div class="toolbar">
        <SearchBox
          label="Search pairs"
          value={search}
          isAnswered={task.value !== undefined}
          onInput={setSearch}
          onEnter={() => choose(0)}
        />
        {kinds.length > 1 && (
          <Choice
            label="Pairs listed"
            options={kinds.map(([kind, text]) => [kind, text, formatCount(shown[kind].length)])}
            value={listed}
            onChange={setListed}
          />
        )}
      </div>
      <Stopped task={task} what="the list" />
      {shown[listed].length === 0 && (
        <p class="empty">{search ? "Nothing here matches this search." : "No tensors."}</p>
      )}
      {listed === "notMeasured" ? (
        <NotMeasured entries={shown.notMeasured} sides={sides} isStale={isStale} onSelect={choose} />
      ) : (
        <Pairs pairs={shown[listed]} sides={sides} isStale={isStale} onSelect={choose} />
      )}
    </>
  );
}
