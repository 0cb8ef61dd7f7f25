// What `convert` does with samples: it calibrates on most of them, and measures the outputs on the others.
import { buffer } from "node:stream/consumers";
import { openModel, type Model } from "onnx-tensors";
import type { Calibration, OutputComparison } from "onnx-tensors/run";
import type { Draft } from "onnx-tensors/write";
import { formatCount, plural } from "../report/format";
import { isCache, outputText, ruinedOutputs, worstFirst } from "../report/run";
import { MADE_UP_NOTE, samplesText, splitSamples } from "../report/samples";
import { withProgress } from "./progress";
import type { Trial } from "./samples";

const LISTED_OUTPUTS = 4;

export const NOT_MEASURED =
  "The outputs were not measured. To measure them, and to calibrate int4, give samples with --text or --inputs.";

export async function calibrateOn(model: Model, { feeds, runtime }: Trial): Promise<Calibration> {
  const [{ calibrate }, { seen }] = [await import("onnx-tensors/run"), splitSamples(feeds)];
  return withProgress("Calibrating", (task) => calibrate(model, seen, { ...task, runtime }), { showsTimeLeft: true });
}

async function openDraft({ files }: Draft): Promise<Model> {
  const contents = new Map<string, Uint8Array>();
  for (const file of files) contents.set(file.name, await buffer(file.stream()));
  const [main] = contents.values();
  return openModel(main as Uint8Array, { externalData: (location) => contents.get(location) });
}

async function compare(model: Model, result: Model, { feeds, runtime }: Trial): Promise<OutputComparison> {
  const { compareRuns } = await import("onnx-tensors/run");
  return withProgress("Running", (task) => compareRuns(model, result, feeds, { ...task, runtime }));
}

/** A cache of keys and values comes last, since a language model has dozens. */
function outputLines(comparison: OutputComparison): string[] {
  const all = worstFirst(comparison);
  const results = all.filter((output) => !isCache(output) || output.nonFiniteMismatches > 0);
  const listed = (results.length > 0 ? results : all).slice(0, LISTED_OUTPUTS);
  const [worstOther, otherCount] = [all.find((output) => !listed.includes(output)), all.length - listed.length];
  return [
    ...listed.map(outputText),
    ...(worstOther ? [`The worst of ${formatCount(otherCount)} more is ${outputText(worstOther)}`] : []),
    ...comparison.unmeasuredOutputs
      .slice(0, LISTED_OUTPUTS)
      .map(({ name, reason }) => `${name}: not measured. ${reason}`),
  ].map((line) => `  ${line}`);
}

function harmLines(comparison: OutputComparison, model: Model): string[] {
  const [[nonFinite], [ruined]] = [comparison.nonFiniteOutputs, ruinedOutputs(comparison, model)];
  const fault = nonFinite ? `${nonFinite.name} holds NaN or infinity` : ruined && `${ruined.name} is ruined`;
  return fault ? [`The output ${fault}. check --against with the same samples names the node.`] : [];
}

/** What happened to the outputs. */
export async function measureOutputs(model: Model, result: Model, trial: Trial): Promise<string[]> {
  const comparison = await compare(model, result, trial);
  const notes = trial.isMadeUp ? [`${MADE_UP_NOTE} They are not used to calibrate.`] : [];
  return [...notes, `Outputs on ${samplesText(trial)}:`, ...outputLines(comparison), ...harmLines(comparison, model)];
}

/** The same after calibration. `plain` is the result without it, or the least size if that does not fit. */
export async function measureCalibrated(
  model: Model,
  result: Model,
  trial: Trial,
  plain: Draft | number,
): Promise<string[]> {
  const { seen, keptAside } = splitSamples(trial.feeds);
  const test = { ...trial, feeds: keptAside };
  const samples =
    trial.feeds.length === 1
      ? "the only sample, which flatters calibration"
      : `${plural(keptAside.length, "sample")} kept aside`;
  const uncalibrated = typeof plain === "number" ? undefined : await compare(model, await openDraft(plain), test);
  const before = uncalibrated
    ? [`Outputs without calibration, on ${samples}:`, ...outputLines(uncalibrated)]
    : [`Without calibration, the model does not fit that size. The outputs are measured on ${samples}.`];
  const comparison = await compare(model, result, test);
  const heading = `Outputs as written, with calibration on ${plural(seen.length, "sample")}:`;
  return [...before, heading, ...outputLines(comparison), ...harmLines(comparison, model)];
}
