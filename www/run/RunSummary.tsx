// What a run showed: where it first goes wrong, its outputs, and how far two runs drift apart.
import { titleOf } from "../state/session";
import { Unfinished } from "../widgets/Note";
import { SqnrChart } from "../widgets/SqnrChart";
import { openActivation } from "./ActivationList";
import { OutputList } from "./OutputList";
import type { RunState } from "./use-run";

export function RunSummary({ candidate, reference, request, task }: RunState) {
  const ran = task.value;
  const subject =
    titleOf(candidate) +
    (reference ? ` against ${titleOf(reference)}` : request?.backend === "both" ? ", WebGPU against wasm" : "");
  if (!ran)
    return (
      <div class="glance answer">
        <div>
          <h2>Where does the output go wrong?</h2>
          <p class="facts">
            Runs {subject} on your device, in onnxruntime, and finds the node where{" "}
            {reference ? "the two part ways" : "a NaN, an infinity or a float16 overflow begins"}.
          </p>
        </div>
        {request && <Unfinished task={task} what="a run" />}
      </div>
    );
  const open = (name?: string) => {
    const activation = ran.activations.find((each) => each.name === name);
    if (activation) openActivation(activation);
  };
  const [first] = ran.findings;
  return (
    <div class="glance answer">
      <div>
        <h2 class={ran.outputs.some(({ isAlarming }) => isAlarming) ? "verdict different" : "verdict"}>
          {first?.text ?? "No NaN, infinity or float16 overflow."}
        </h2>
        <p class="facts">
          {subject}. {ran.facts.join(" ")}
        </p>
      </div>
      {first?.name !== undefined && (
        <ul class="lines" aria-label="Findings">
          {ran.findings.map(({ text, name }, position) => (
            <li key={text}>
              {position > 0 && `${text} `}
              {name !== undefined && (
                <button class="link" onClick={() => open(name)}>
                  Open {name}
                </button>
              )}
            </li>
          ))}
        </ul>
      )}
      <section>
        <h3>Outputs</h3>
        <OutputList outputs={ran.outputs} onOpen={open} />
      </section>
      {ran.sections?.[0] && (
        <SqnrChart
          title="SQNR of each activation, in the order of execution"
          sections={ran.sections}
          formatOf={() => "activation"}
          marked={{ text: "culprit", has: ({ isCulprit }) => isCulprit }}
          onPick={({ candidateName }) => open(candidateName)}
        />
      )}
    </div>
  );
}
