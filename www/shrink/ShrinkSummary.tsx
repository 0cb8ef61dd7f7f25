// What the smaller copy will be: what changes, what stays, what it does to the outputs, and where it runs.
import { OutputList } from "../run/OutputList";
import { SamplePicker } from "../run/SamplePicker";
import type { OpenModel } from "../state/models";
import { sampleForm, samples } from "../state/samples";
import { Stopped, Unfinished } from "../widgets/Note";
import { VARIANTS, type ShrinkState } from "./use-shrink";

function Outputs({ model, shrink: { wish, shrinking, hasChanges, outputs } }: Props) {
  return (
    <section class="setup">
      <h3>What happens to the outputs</h3>
      {!shrinking.samples && (
        <p>They were not measured. With real samples both models are run, and 4-bit weights are calibrated.</p>
      )}
      <SamplePicker model={model} noneText="None" />
      {sampleForm.value.kind !== "random" && !shrinking.samples && (
        <button class="button primary" disabled={!samples.value} onClick={() => wish({ samples: samples.value })}>
          Calibrate and measure
        </button>
      )}
      {shrinking.samples && hasChanges && <Unfinished task={outputs} what="the outputs" />}
      {outputs.value && <p>{outputs.value.method}</p>}
      {outputs.value && <OutputList outputs={outputs.value.lines} />}
    </section>
  );
}

interface Props {
  model: OpenModel;
  shrink: ShrinkState;
}

export function ShrinkSummary({ model, shrink }: Props) {
  const { wishes, shrinking, plan } = shrink;
  const planned = plan.isStopped || plan.latest?.bytes === undefined ? undefined : plan.latest;
  return (
    <div class="glance answer">
      <div>
        <h2>{shrinking.name}</h2>
        <p class="facts">
          Runs in onnxruntime for the web (1.22 or later, wasm and WebGPU), Node and Python. transformers.js loads it
          with dtype: "{VARIANTS[wishes.goal].dtype}".
        </p>
      </div>
      <Outputs model={model} shrink={shrink} />
      <Stopped task={plan} what="the size" />
      {planned && (
        <section aria-label="Summary" aria-busy={!plan.value}>
          <h3>What happens to the weights</h3>
          <ul class="lines">
            {planned.lines.map((line) => (
              <li key={line}>{line}</li>
            ))}
          </ul>
        </section>
      )}
    </div>
  );
}
