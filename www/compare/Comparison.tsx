// Asks for a second model, and then measures one against the other.
import { ask } from "../state/client";
import type { OpenModel } from "../state/models";
import { compareWith, screen, SIBLINGS_OFFERED, stopComparing, swapSides, titleOf } from "../state/session";
import { pathOf } from "../state/sources";
import { CsvButton } from "../widgets/CsvButton";
import { ModelPicker } from "../widgets/ModelPicker";
import { Name } from "../widgets/Name";
import { PairList } from "./PairList";
import type { ComparisonState } from "./use-comparison";

function Invitation({ model }: { model: OpenModel }) {
  const others = screen.value.siblings.filter((source) => source !== model.source).slice(0, SIBLINGS_OFFERED);
  return (
    <div class="prompt">
      <p>
        Add another version of this model: its checkpoint, its float original or a quantized one. Their weights are
        paired up and listed worst first.
      </p>
      <ModelPicker purpose="compare" />
      {others.map((source, position) => (
        <button key={position} class="link" onClick={() => compareWith(source)}>
          Compare with {pathOf(source)}
        </button>
      ))}
    </div>
  );
}

const side = (title: string, open: OpenModel) => (
  <>
    <dt>{title}</dt>
    <dd>
      <Name text={titleOf(open)} />
    </dd>
  </>
);

function Measured({ reference, candidate, task }: ComparisonState) {
  const compared = task.value;
  return (
    <>
      <div class="toolbar">
        <dl class="sides">
          {side("Reference", reference)}
          {side("Candidate", candidate)}
        </dl>
        <div class="controls">
          <button class="button" onClick={swapSides}>
            Swap
          </button>
          <CsvButton
            label="the comparison"
            model={candidate}
            kind="comparison"
            make={compared && ((options) => ask("comparisonCsv", compared, options))}
          />
          <button class="button square" aria-label="Stop comparing" title="Stop comparing" onClick={stopComparing}>
            ×
          </button>
        </div>
      </div>
      {compared && <PairList compared={compared} sides={{ reference, candidate }} />}
    </>
  );
}

export function Comparison({ model, comparison }: { model: OpenModel; comparison?: ComparisonState }) {
  return comparison ? <Measured {...comparison} /> : <Invitation model={model} />;
}
