// Where the error of one pair lies.
import { displayName, formatCount, formatFigure, formatShape } from "../../report/format";
import type { ErrorSubject } from "../protocol";
import { product } from "../../report/shapes";
import { modelByHandle, selectTensor, type PairKey } from "../state/session";
import { DetailHeader } from "../tensor/DetailHeader";
import { Explorer } from "../tensor/Explorer";
import { Scalar } from "../tensor/Scalar";
import { useFinder } from "../tensor/use-finder";
import { Figure } from "../widgets/Figure";
import type { Compared } from "../worker/comparison";
import { Unfinished } from "../widgets/Note";
import { formatSqnr, type Pair } from "./PairList";
import type { ComparisonState } from "./use-comparison";

function Measured({ pair, models }: { pair: Pair; models: Compared["models"] }) {
  const { shape, transposed, maxAbsError, nonFiniteMismatches: mismatches } = pair;
  const keyOf = (side: "reference" | "candidate") => ({ model: models[side], id: pair[side] });
  const rowOf = (side: "reference" | "candidate") => modelByHandle(models[side])?.rows[pair[side]];
  const subject: ErrorSubject = { reference: keyOf("reference"), candidate: keyOf("candidate"), transposed };
  const { place, find } = useFinder(subject, shape);
  const count = product(shape);

  const side = (which: "reference" | "candidate", label: string) => {
    const { name = "", format } = rowOf(which) ?? {};
    return (
      <>
        <dt>{label}</dt>
        <dd>
          <button class="link" title="Open this tensor" onClick={() => selectTensor(keyOf(which))}>
            {displayName(name)}
          </button>{" "}
          <span class="muted">{format}</span>
        </dd>
      </>
    );
  };
  const { label: name = "" } = rowOf("reference") ?? {};

  return (
    <>
      <DetailHeader
        name={name}
        facts={[
          "error = candidate − reference",
          formatShape(shape),
          transposed && "the candidate is stored transposed",
        ]}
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
          <Figure label="Cosine" text={formatFigure(pair.cosine, 7)} />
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

export function PairDetail({ comparison: { task }, pair: key }: { comparison: ComparisonState; pair: PairKey }) {
  if (!task.value) return <Unfinished task={task} what="the comparison" />;
  const pair = task.value.pairs.find(
    ({ reference, candidate }) => reference === key.reference && candidate === (key.candidate ?? candidate),
  );
  if (!pair) return <p class="empty">These tensors are not a measured pair of the two models.</p>;
  return <Measured key={`${pair.reference} ${pair.candidate}`} pair={pair} models={task.value.models} />;
}
