// Chooses what to run a model on and where, and lists its activations.
import { useState } from "preact/hooks";
import { isRunnable, type OpenModel } from "../state/models";
import { samples } from "../state/samples";
import { select } from "../state/session";
import type { Backend } from "../worker/run";
import { ActivationList } from "./ActivationList";
import { SamplePicker } from "./SamplePicker";
import type { RunState } from "./use-run";

export function RunPanel({ model, run }: { model: OpenModel; run: RunState }) {
  const [wanted, setBackend] = useState<Backend>("wasm");
  if (!isRunnable(run.candidate)) return <p class="prompt">Only an ONNX model can be run. This file has no graph.</p>;
  const backend = run.reference && wanted === "both" ? "wasm" : wanted;
  const lacksGpu = !("gpu" in navigator);

  function start() {
    if (samples.value) run.start(samples.value, backend);
    select();
  }
  return (
    <>
      <div class="setup">
        <SamplePicker model={model} noneText="Made up" />
        <div class="controls">
          <label class="caption" for="backend">
            Backend
          </label>
          <select
            id="backend"
            value={backend}
            onChange={({ currentTarget }) => setBackend(currentTarget.value as Backend)}
          >
            <option value="wasm">wasm</option>
            <option value="webgpu" disabled={lacksGpu}>
              WebGPU
            </option>
            {!run.reference && (
              <option value="both" disabled={lacksGpu}>
                WebGPU against wasm
              </option>
            )}
          </select>
          <button class="button primary" disabled={!samples.value} onClick={start}>
            {run.reference ? "Run both" : "Run"}
          </button>
        </div>
      </div>
      {run.task.value && <ActivationList key={run.task.value.handle} ran={run.task.value} />}
    </>
  );
}
