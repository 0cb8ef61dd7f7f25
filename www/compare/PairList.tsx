// The pairs of a comparison, worst first, and then the tensors that could not be measured.
import { useMemo, useState } from "preact/hooks";
import { displayName, formatCount, formatFigure, plural } from "../../report/format";
import { clamp } from "../../report/shapes";
import type { OpenModel } from "../state/models";
import { select, selectedTensor, selection, selectTensor } from "../state/session";
import { Name } from "../widgets/Name";
import { Choice } from "../widgets/Choice";
import { Cell, List } from "../widgets/List";
import type { Compared } from "../worker/comparison";
import type { Row } from "../worker/rows";

/** The bar of a pair this good or better is empty. Sound 8-bit weights reach 35 to 45 dB. */
const CLEAN_DB = 60;

export type Pair = Compared["pairs"][number];

interface Props {
  compared: Compared;
  reference: OpenModel;
  candidate: OpenModel;
}

export function formatSqnr({ sqnrDb, nonFiniteMismatches }: Pair): string {
  if (sqnrDb === Infinity) return nonFiniteMismatches > 0 ? "otherwise equal" : "identical";
  return `${sqnrDb.toFixed(1)} dB`;
}

function pairCells(pair: Pair, row?: Row) {
  const { nonFiniteMismatches: mismatches } = pair;
  const severity = mismatches > 0 ? 1 : clamp(1 - pair.sqnrDb / CLEAN_DB, 0, 1);
  return (
    <>
      <Cell class="name">
        <Name text={row?.label ?? ""} />
      </Cell>
      <Cell>
        {mismatches > 0 ? <span class="tag broken">{formatCount(mismatches)} NaN or ∞</span> : formatSqnr(pair)}
      </Cell>
      <Cell>{formatFigure(pair.maxAbsError, 3)}</Cell>
      <Cell class="minor">{row?.shape}</Cell>
      <Cell class="severity">
        <div style={{ width: `${100 * severity}%` }} />
      </Cell>
      <Cell class="minor">{formatFigure(pair.rmse, 3)}</Cell>
    </>
  );
}

function Pairs({ compared: { pairs }, reference }: Props) {
  const chosen = selection.value;
  if (pairs.length === 0)
    return <p class="empty">No tensors could be paired. Are these two versions of the same model?</p>;
  return (
    <List
      label="Pairs"
      class="pairs"
      count={pairs.length}
      rowHeight={50}
      order={pairs}
      header={[
        ["Name"],
        ["SQNR", "Signal to quantization noise ratio: lower is worse"],
        ["Max error"],
        ["Shape"],
        ["Damage"],
        ["RMSE", "Root mean square error"],
      ].map(([text, title]) => (
        <div key={text} role="columnheader" title={title}>
          {text}
        </div>
      ))}
      cells={(position) => pairs[position] && pairCells(pairs[position], reference.rows[pairs[position].reference])}
      selected={chosen && "pair" in chosen ? pairs.findIndex((pair) => pair.reference === chosen.pair.reference) : -1}
      onSelect={(position) =>
        pairs[position] &&
        select({ pair: { reference: pairs[position].reference, candidate: pairs[position].candidate } })
      }
    />
  );
}

function leftoversOf({ compared, reference, candidate }: Props) {
  return [
    ...compared.unmeasured.map(({ candidate: id, message }) => ({ owner: candidate, id, reason: message })),
    ...compared.onlyInReference.map((id) => ({ owner: reference, id, reason: "Only in the reference" })),
    ...compared.onlyInCandidate.map((id) => ({ owner: candidate, id, reason: "Only in the candidate" })),
  ];
}

function Leftovers({ leftovers }: { leftovers: ReturnType<typeof leftoversOf> }) {
  const chosen = selectedTensor.value;
  return (
    <List
      label="Not measured"
      class="leftovers"
      count={leftovers.length}
      rowHeight={50}
      cells={(position) => {
        const { owner, id = -1, reason } = leftovers[position] ?? {};
        return (
          <>
            <Cell class="name">{displayName(owner?.rows[id]?.name ?? "")}</Cell>
            <Cell class="minor" title={reason}>
              {reason}
            </Cell>
          </>
        );
      }}
      selected={leftovers.findIndex(({ owner, id }) => owner.handle === chosen?.model && id === chosen.id)}
      onSelect={(position) =>
        leftovers[position] && selectTensor({ model: leftovers[position].owner.handle, id: leftovers[position].id })
      }
    />
  );
}

export function PairList(props: Props) {
  const [showsPairs, setShowsPairs] = useState(true);
  const leftovers = useMemo(() => leftoversOf(props), [props.compared]);
  const pairsText = `${plural(props.compared.pairs.length, "pair")}, worst first`;
  const options = [
    [true, pairsText],
    [false, `${formatCount(leftovers.length)} not measured`],
  ] as const;
  return (
    <>
      <div class="toolbar">
        {leftovers.length > 0 ? (
          <Choice label="Tensors listed" options={options} value={showsPairs} onChange={setShowsPairs} />
        ) : (
          <span>{pairsText}</span>
        )}
        <span class="muted">Lower SQNR means more error</span>
      </div>
      {showsPairs ? <Pairs {...props} /> : <Leftovers leftovers={leftovers} />}
    </>
  );
}
