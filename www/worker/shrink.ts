// Plans, measures and writes a smaller copy of a model. The writer is loaded on first use.
import { openModel, type TaskOptions } from "onnx-tensors";
import type { Draft, WeightFormat } from "onnx-tensors/write";
import {
  calibrationLines,
  changeLines,
  draftBytes,
  gainsByCalibration,
  leastBytesOf,
  sideFileLines,
  skipLines,
} from "../../report/draft";
import { formatBytes, formatCount, plural } from "../../report/format";
import { sum } from "../../report/lists";
import { splitSamples } from "../../report/samples";
import type { Samples } from "../protocol";
import { blobOf } from "./exports";
import { modelOf, remembered } from "./models";
import { outputLines } from "./outputs";
import { backendOf } from "./runtime";
import { samplesFor } from "./samples";

/** What the user has set one weight to. */
export type Choice = WeightFormat | "keep";

export interface Shrinking {
  model: number;
  /** A format, or a size in bytes. */
  goal: WeightFormat | number;
  choices: [id: number, Choice][];
  name: string;
  samples?: Samples;
}

async function calibrationOf({ model, goal, choices, samples }: Shrinking, task: TaskOptions) {
  const formats = [goal, ...choices.map(([, choice]) => choice)];
  if (!samples || !gainsByCalibration(typeof goal === "number", formats)) return undefined;
  return remembered(model, "calibration", samples.id, async () => {
    const [{ calibrate }, backend] = await Promise.all([import("onnx-tensors/run"), backendOf("wasm")]);
    const { seen } = splitSamples((await samplesFor(model, samples, task)).feeds);
    return calibrate(modelOf(model), seen, { ...task, ...backend });
  });
}

/** Saving takes the draft whose size is on screen. */
const draftOf = (shrinking: Shrinking, task: TaskOptions): Promise<Draft> =>
  remembered(shrinking.model, "draft", shrinking, async () => {
    const { model, goal, name } = shrinking;
    const [{ rewrite }, choices] = [await import("onnx-tensors/write"), new Map(shrinking.choices)];
    return rewrite(modelOf(model), {
      ...task,
      ...(typeof goal === "number" ? { maxBytes: goal } : { weights: goal }),
      name,
      calibration: await calibrationOf(shrinking, task),
      keep: ({ id }) => choices.get(id) === "keep",
      set: ({ id }) => [choices.get(id)].find((choice) => choice !== "keep"),
    });
  });

function keptLines({ model, choices }: Shrinking): string[] {
  const kept = choices.filter(([, choice]) => choice === "keep").map(([id]) => modelOf(model).tensor(id));
  const size = formatBytes(sum(kept, ({ byteLength }) => byteLength));
  return kept.length > 0 ? [`${plural(kept.length, "weight")} kept (${size}), as you chose.`] : [];
}

/** Gives the least size instead, if the goal is below that. */
export async function planShrinking(shrinking: Shrinking, task: TaskOptions) {
  try {
    const draft = await draftOf(shrinking, task);
    return {
      bytes: draftBytes(draft),
      lines: [
        ...changeLines(draft),
        ...calibrationLines(draft, await calibrationOf(shrinking, task)),
        ...keptLines(shrinking),
        ...skipLines(draft),
        ...sideFileLines(draft),
      ],
      changed: new Map(draft.changed.map(({ tensor, ...change }) => [tensor.id, change])),
      skipped: new Map(draft.skipped.map(({ tensor, reason }) => [tensor.id, reason])),
    };
  } catch (error) {
    return { leastBytes: leastBytesOf(error, Number(shrinking.goal)) };
  }
}

/** The model, and then any side files. Saving takes the very files that were measured. */
export const shrunkFiles = (shrinking: Shrinking, task: TaskOptions): Promise<File[]> =>
  remembered(shrinking.model, "shrunk files", shrinking, async () => {
    const files: File[] = [];
    for (const { name, stream } of (await draftOf(shrinking, task)).files)
      files.push(new File([await blobOf(stream(task))], name));
    return files;
  });

/** After calibration, the outputs are measured on samples that it did not see. */
export async function measureShrinking(shrinking: Shrinking & { samples: Samples }, task: TaskOptions) {
  const { model, samples } = shrinking;
  const [main = new Blob(), ...externalData] = await shrunkFiles(shrinking, task);
  const [{ compareRuns }, backend] = await Promise.all([import("onnx-tensors/run"), backendOf("wasm")]);
  const { feeds } = await samplesFor(model, samples, task);
  const { seen, keptAside } = splitSamples(feeds);
  const isCalibrated = (await calibrationOf(shrinking, task)) !== undefined;
  const shrunk = await openModel(main, { externalData });
  const comparison = await compareRuns(modelOf(model), shrunk, isCalibrated ? keptAside : feeds, {
    ...task,
    ...backend,
  });
  const tested =
    feeds.length > 1 ? `${formatCount(keptAside.length)} kept aside` : "the same one, which flatters the result";
  return {
    lines: outputLines(comparison, shrunk),
    method: isCalibrated
      ? `Calibrated on ${plural(seen.length, "sample")}, and measured on ${tested}.`
      : `Measured on ${plural(feeds.length, "sample")}.`,
  };
}
