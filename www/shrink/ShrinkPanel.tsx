// Chooses a format or a size, gives the exact size of the result, and saves it.
import { useState } from "preact/hooks";
import { formatBytes, formatCount } from "../../report/format";
import { ask, type Result } from "../state/client";
import { download, isRepeatClick } from "../state/download";
import type { OpenModel } from "../state/models";
import { compareWith, screen } from "../state/session";
import { Choice } from "../widgets/Choice";
import type { Shrinking } from "../worker/shrink";
import { MEGABYTE, type ShrinkState } from "./use-shrink";
import { WeightList } from "./WeightList";

const GOALS = [
  ["float16", "float16"],
  ["int8", "int8"],
  ["int4", "int4"],
  ["size", "A size"],
] as const;

/** Nothing is saved until all files are made. */
async function save(shrinking: Shrinking): Promise<File[]> {
  let files: File[] = [];
  const saved = await download(shrinking.name, async (task) => {
    files = await ask("shrunkFiles", shrinking, task);
    return new Blob(files.slice(0, 1));
  });
  if (!saved) return [];
  for (const file of files.slice(1)) if (!(await download(file.name, async () => file))) return [];
  return files;
}

/** To three digits and upwards, so that the size that is stated can be had. */
function megabytesFor(bytes: number): string {
  const step = 10 ** Math.max(0, String(bytes).length - 3);
  return String((Math.ceil(bytes / step) * step) / MEGABYTE);
}

function Outcome({ planned, wish }: { planned: Result<"planShrinking">; wish: ShrinkState["wish"] }) {
  if (planned.bytes === undefined) {
    const megabytes = megabytesFor(planned.leastBytes);
    return (
      <>
        <strong>Too small</strong>
        <button class="link" onClick={() => wish({ megabytes })}>
          The least is {megabytes} MB
        </button>
      </>
    );
  }
  return (
    <>
      <strong>{formatBytes(planned.bytes)}</strong>
      <span>{planned.changed.size > 0 ? `${formatCount(planned.bytes)} bytes` : "No weight changes"}</span>
    </>
  );
}

export function ShrinkPanel({ model, shrink }: { model: OpenModel; shrink?: ShrinkState }) {
  const [isSaving, setSaving] = useState(false);
  if (!shrink) return <p class="prompt">Only an ONNX model can be shrunk. Export this one to ONNX first.</p>;
  const { wishes, wish, shrinking, plan, hasChanges } = shrink;
  const planned = plan.isStopped ? undefined : plan.latest;

  const saveButton = (text: string, isComparing: boolean) => (
    <button
      class={isComparing ? "button primary" : "button"}
      disabled={!hasChanges || isSaving}
      onClick={async (event) => {
        if (isRepeatClick(event)) return;
        const before = screen.value;
        setSaving(true);
        const [main, ...others] = (await save(shrinking)).map((file) => ({ path: file.name, file }));
        setSaving(false);
        if (main && isComparing && screen.value === before) await compareWith({ main, others });
      }}
    >
      {text}
    </button>
  );

  return (
    <>
      <div class="toolbar">
        <Choice label="Store weights as" options={GOALS} value={wishes.goal} onChange={(goal) => wish({ goal })} />
        {wishes.goal === "size" && (
          <label class="size">
            At most{" "}
            <input
              type="number"
              min="0"
              step="any"
              value={wishes.megabytes}
              onInput={({ currentTarget }) => wish({ megabytes: currentTarget.value })}
            />{" "}
            MB
          </label>
        )}
      </div>
      <div class="toolbar outcome">
        <output aria-busy={!plan.value && !plan.isStopped}>
          {planned ? <Outcome planned={planned} wish={wish} /> : <strong>{plan.isStopped ? "No size" : "…"}</strong>}
        </output>
        <div class="controls">
          {saveButton("Save", false)}
          {saveButton("Save and compare", true)}
        </div>
      </div>
      <WeightList model={model} plan={planned} choices={wishes.choices} onChoose={(choices) => wish({ choices })} />
    </>
  );
}
