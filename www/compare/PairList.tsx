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
import { Cell, List, NameCell } from "../widgets/List";
import { Stopped } from "../widgets/Note";
import { SearchBox } from "../widgets/SearchBox";
import type { Compared, PairRow } from "../worker/comparison";

/** The bar of a pair this good or better is empty. Sound 8-bit weights reach 35 to 45 dB. */
const CLEAN_DB = 60;

type Sides = Record<Side, OpenModel>;
/** A tensor without figures. It has a mark if it counts against the verdict. */
type LoneRow = Compared["notMeasured"][number] & { mark?: string };

const KINDS = [
  ["weights", "Weights"],
  ["constants", "Constants"],
  ["notMeasured", "Not measured"],
] as const;

function pairCells(pair: PairRow) {
  const { nonFiniteMismatches: mismatches } = pair;
  const severity = mismatches > 0 ? 1 : clamp(1 - pair.sqnrDb / CLEAN_DB, 0, 1);
  return (
    <>
      <NameCell text={pair.label} mark={pair.mark} />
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

function loneCells({ side, id, reason, mark }: LoneRow, sides: Sides) {
  const name = <NameCell text={sides[side].rows[id]?.label} mark={mark} />;
  const why = (
    <Cell class="minor" title={reason}>
      {reason}
    </Cell>
  );
  // A marked one stands among the pairs, and leaves their figures blank.
  return mark ? [name, <Cell />, why, <Cell />, <Cell />] : [name, why];
}

function isChosen(row: PairRow | LoneRow, sides: Sides) {
  const [chosen, tensor] = [selection.value, selectedTensor.value];
  if ("side" in row) return sides[row.side].handle === tensor?.model && row.id === tensor.id;
  return chosen && "pair" in chosen && isPair(row, chosen.pair);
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
  const kinds = KINDS.filter(([kind]) => all[kind].length > 0);
  const [wanted, setListed] = useState<keyof typeof all>("weights");
  const listed = all[wanted].length > 0 ? wanted : (kinds[0]?.[0] ?? wanted);
  const [search, setSearch] = useState("");
  const look = async (options: TaskOptions) => {
    const among = (side: Side) => ask("matches", { model: sides[side].handle, search }, options);
    return { reference: await among("reference"), candidate: await among("candidate") };
  };
  const task = useTask("Searching", look, search);
  const matches = search ? task.latest : undefined;
  const shown = useMemo(() => narrowed(compared, matches), [compared, matches]);
  const rows: (PairRow | LoneRow)[] = shown[listed];
  const hasFigures = listed !== "notMeasured";
  const choose = (row: PairRow | LoneRow) =>
    "side" in row ? selectTensor({ model: sides[row.side].handle, id: row.id }) : selectPair(row);

  return (
    <>
      <div class="toolbar">
        <SearchBox
          label="Search pairs"
          value={search}
          isAnswered={task.value !== undefined}
          onInput={setSearch}
          onEnter={() => rows[0] && choose(rows[0])}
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
      {rows.length === 0 && <p class="empty">{search ? "Nothing here matches this search." : "No tensors."}</p>}
      <List
        key={hasFigures}
        label={hasFigures ? "Pairs" : "Not measured"}
        class={hasFigures ? "pairs" : "leftovers"}
        rows={rows}
        header={hasFigures ? ["Label, worst first", "SQNR", "Matched", "Max error", "Damage"] : undefined}
        isStale={search !== "" && !task.value}
        cells={(row) => ("side" in row ? loneCells(row, sides) : pairCells(row))}
        selected={rows.findIndex((row) => isChosen(row, sides))}
        onSelect={choose}
      />
    </>
  );
}
