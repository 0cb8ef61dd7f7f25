// Chooses a format or a size, shows the exact result, and saves it.
import type { WeightFormat } from "onnx-tensors/write";
import { useState } from "preact/hooks";
import { formatBytes, formatCount } from "../../report/format";
import { ask } from "../state/client";
import { download, fileName } from "../state/download";
import type { OpenModel } from "../state/models";
import { compareWith, model as shownModel } from "../state/session";
import { withoutExtension } from "../state/sources";
import { useTask } from "../state/use-task";
import { Choice } from "../widgets/Choice";
import { Unfinished } from "../widgets/Note";
import type { Shrinking } from "../worker/shrink";
import { WeightList } from "./WeightList";

const MEGABYTE = 1e6;
/** Each plan reads the weights, so typing and ticking get time to end. */
const DELAY_MS = 150;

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

export function Shrink({ model }: { model: OpenModel }) {
  const [format, setFormat] = useState<WeightFormat | "size">("int8");
  const [megabytes, setMegabytes] = useState(() => {
    const bytes = model.summary.totals.bytes;
    return String(Number((bytes / 3 / MEGABYTE).toPrecision(2)));
  });
  const [kept, setKept] = useState<ReadonlySet<number>>(new Set());
  const goal = format === "size" ? Math.max(0, Math.round(Number(megabytes) * MEGABYTE)) : format;
  const name = fileName(withoutExtension(model.name), `_${format === "size" ? "small" : format}`, "onnx");
  const shrinking = { model: model.handle, goal, kept: [...kept], name };
  const task = useTask("Planning", (options) => ask("planShrinking", shrinking, options), shrinking, DELAY_MS);
  const [shown, isCurrent] = [task.value ?? task.latest, task.value !== undefined];
  const isUnfinished = !shown || task.failure !== undefined || task.isCancelled;
  const canSave = task.value?.bytes !== undefined;

  async function saveAndCompare() {
    const [main, ...others] = (await save(shrinking)).map((file) => ({ path: file.name, file }));
    if (main && shownModel.value === model) await compareWith({ main, others });
  }

  return (
    <>
      <div class="toolbar">
        <Choice label="Store weights as" options={GOALS} value={format} onChange={setFormat} />
        {format === "size" && (
          <label class="size">
            At most{" "}
            <input
              type="number"
              min="0"
              step="any"
              value={megabytes}
              onInput={({ currentTarget }) => setMegabytes(currentTarget.value)}
            />{" "}
            MB
          </label>
        )}
      </div>
      {isUnfinished ? (
        <Unfinished task={task} what="the size" />
      ) : (
        <div class="toolbar outcome">
          <output aria-busy={!isCurrent}>
            {shown.bytes === undefined ? (
              <>
                <strong>It cannot be that small</strong>
                <span>
                  The least is {formatBytes(shown.leastBytes)}: {formatCount(shown.leastBytes)} bytes.
                </span>
              </>
            ) : (
              <>
                <strong>{formatBytes(shown.bytes)}</strong>
                <span>Exactly {formatCount(shown.bytes)} bytes</span>
                {(shown.lines.length > 0 ? shown.lines : ["No weight changes."]).map((line) => (
                  <span key={line}>{line}</span>
                ))}
              </>
            )}
          </output>
          <div class="controls">
            <button class="button" disabled={!canSave} onClick={() => save(shrinking)}>
              Save
            </button>
            <button class="button primary" disabled={!canSave} onClick={saveAndCompare}>
              Save and compare
            </button>
          </div>
        </div>
      )}
      <WeightList model={model} plan={shown} kept={kept} onKeep={setKept} />
    </>
  );
}
