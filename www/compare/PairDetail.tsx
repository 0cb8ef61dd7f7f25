// Where the error of one pair lies.
import { digitsToTellApart, formatBox, formatCount, formatFigure, formatShape } from "../../report/format";
import { product } from "../../report/shapes";
import { formatSqnr, type Side } from "../../report/verdict";
import type { ErrorSubject } from "../protocol";
import { isPair, selectTensor, type PairKey } from "../state/session";
import { DetailHeader } from "../tensor/DetailHeader";
import { Explorer } from "../tensor/Explorer";
import { Scalar } from "../tensor/Scalar";
import { useFinder } from "../tensor/use-finder";
import { Figure } from "../widgets/Figure";
import { Name } from "../widgets/Name";
import { Unfinished } from "../widgets/Note";
import type { PairRow } from "../worker/comparison";
import type { ComparisonState } from "./use-comparison";

function Measured({ pair, sides }: { pair: PairRow; sides: ComparisonState }) {
  const { shape, transposed, referenceSlice, candidateSlice, conversion, maxAbsError } = pair;
  const mismatches = pair.nonFiniteMismatches;
  const keyOf = (side: Side) => ({ model: sides[side].handle, id: pair[side] });
  const subject: ErrorSubject = {
    ...{ reference: keyOf("reference"), candidate: keyOf("candidate") },
    ...{ transposed, referenceSlice, candidateSlice, conversion },
  };
  const { place, find } = useFinder(subject, shape);
  const count = product(shape);

  const side = (which: Side, title: string) => {
    const [row, slice] = [sides[which].rows[pair[which]], pair[`${which}Slice`]];
    return (
      <>
        <dt>{title}</dt>
        <dd>
          <button class="link" title="Open this tensor" onClick={() => selectTensor(keyOf(which))}>
            <Name text={row?.name || (row?.label ?? "")} />
          </button>
          <span class="muted">{[slice.length && formatBox(slice), row?.format].filter(Boolean).join(" · ")}</span>
        </dd>
      </>
    );
  };

  return (
    <>
      <DetailHeader
        name={pair.label}
        facts={[pair.mark ?? pair.result, "error = candidate − reference", formatShape(shape), `matched ${pair.match}`]}
      />
      <dl class="sides">
        {side("reference", "Reference")}
        {side("candidate", "Candidate")}
      </dl>
      <section aria-label="Error">
        <dl class="figures wide">
          <Figure label="SQNR" text={formatSqnr(pair)} />
          <Figure
            label="Max error"
            text={formatFigure(maxAbsError)}
            onFind={count > 1 && maxAbsError > 0 ? () => find("magnitude") : undefined}
          />
          <Figure label="RMSE" text={formatFigure(pair.rmse)} />
          <Figure label="Cosine" text={formatFigure(pair.cosine, Math.max(7, digitsToTellApart(pair.cosine, 1) - 1))} />
          <Figure
            label="NaN or ∞ mismatches"
            text={formatCount(mismatches)}
            isAlarming={mismatches > 0}
            onFind={count > 1 && mismatches > 0 ? () => find("nonFinite") : undefined}
          />
        </dl>
      </section>
      {count === 1 && <Scalar subject={subject} shape={shape} />}
      {count > 1 && <Explorer subject={subject} shape={shape} dtype="float32" place={place} />}
    </>
  );
}

export function PairDetail({ comparison, pair: key }: { comparison: ComparisonState; pair: PairKey }) {
  const { task } = comparison;
  if (!task.value) return <Unfinished task={task} what="the comparison" />;
  const pair = [...task.value.weights, ...task.value.constants].find((pair) => isPair(pair, key));
  if (pair) return <Measured key={`${pair.reference} ${pair.candidate} ${pair.part}`} pair={pair} sides={comparison} />;
  return (
    <DetailHeader
      name={comparison.reference.rows[key.reference]?.label ?? ""}
      facts={["These two models have no such pair. It may be among the tensors that were not measured."]}
    />
  );
}
