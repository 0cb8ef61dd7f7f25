// What `check` looks at when it has samples.
import { TensorError, type Model } from "onnx-tensors";
import { checkOutputs, compareRuns, runModel, type OutputComparison, type OutputDistance } from "onnx-tensors/run";
import { plural } from "../report/format";
import {
  culpritText,
  firstTroubles,
  isCache,
  isWaveform,
  LEAST_OUTPUT_SQNR,
  outputText,
  ruinedOutputs,
  unequalOutputs,
  worstFirst,
} from "../report/run";
import { MADE_UP_NOTE, samplesText } from "../report/samples";
import { formatDb } from "../report/verdict";
import type { Finding } from "./checks";
import { withProgress } from "./progress";
import type { Trial } from "./samples";

interface OutputLimits {
  /** Replaces the limits of our own. */
  readonly minSqnrDb: number | undefined;
  /** Whether the reference's weights are all the model's, unchanged. */
  readonly hasSameWeights: boolean;
}

const finding = (result: Finding["result"], message: string, details: string[] = []): Finding => ({
  check: "outputs",
  result,
  message,
  details,
});

/** Where NaN or infinity begins, in the first of these samples that has any. */
async function nonFiniteOrigin(model: Model, { runtime, feeds }: Trial, samples: Iterable<number>): Promise<string[]> {
  for (const sample of samples) {
    const run = await withProgress("Tracing", (task) => runModel(model, feeds[sample] ?? {}, { ...task, runtime }));
    const trouble = (await firstTroubles(run)).find(({ diagnostic }) => diagnostic.code === "NON_FINITE");
    await run.close();
    if (trouble) return [trouble.text];
  }
  return [];
}

const nonFiniteLines = ({ nonFiniteOutputs }: OutputComparison): string[] =>
  nonFiniteOutputs.map(({ name, sample }) => `${name}: first in sample ${sample}`);

function finiteFinding(found: OutputComparison, trial: Trial, origin: string[]): Finding {
  const count = found.nonFiniteOutputs.length;
  return count > 0
    ? finding("fail", [`NaN or infinity in ${plural(count, "output")}.`, ...origin].join(" "), nonFiniteLines(found))
    : finding("pass", `No NaN or infinity in the outputs, on ${samplesText(trial)}.`);
}

const overflowNote = (origin: string): Finding =>
  finding("note", `A CPU hides a float16 overflow that may ruin the outputs on a GPU. ${origin}`);

interface Shortfall {
  /** Completes "The outputs". */
  readonly what: string;
  readonly lines: string[];
}

/** Why the outputs fail, if they do. `mustEqual` completes "The outputs" for those that should be equal. */
function shortfallOf(
  found: OutputComparison,
  model: Model,
  minSqnrDb?: number,
  mustEqual?: string,
): Shortfall | undefined {
  const unmeasured = (...causes: string[]): string[] =>
    found.unmeasuredOutputs
      .filter(({ cause }) => causes.includes(cause))
      .map(({ name, reason }) => `${name}: ${reason}`);
  const of = (what: string, outputs: OutputDistance[], more: string[] = []): Shortfall | undefined =>
    outputs.length + more.length > 0 ? { what, lines: [...outputs.map(outputText), ...more] } : undefined;
  const isUnmeasured = found.outputs.length === 0;
  if (minSqnrDb !== undefined) {
    if (isUnmeasured) return { what: "cannot be held to a limit, since none has figures", lines: [] };
    const under = worstFirst(found).filter(({ sqnrDb }) => !(sqnrDb >= minSqnrDb));
    return (
      of(`are under the limit of ${formatDb(minSqnrDb)}`, under) ??
      of("cannot all be held to a limit", [], unmeasured("shape"))
    );
  }
  return (
    (mustEqual === undefined ? undefined : of(mustEqual, unequalOutputs(found), unmeasured("shape"))) ??
    of("are ruined", ruinedOutputs(found, model)) ??
    of("are not the reference's", [], isUnmeasured ? unmeasured("missing") : [])
  );
}

function* distanceFindings(
  found: OutputComparison,
  against: string,
  shortfall?: Shortfall,
  culprit?: string,
): Generator<Finding> {
  const [[worst], count] = [worstFirst(found), found.outputs.filter((output) => !isCache(output)).length];
  const sentence = (output: OutputDistance, lead: string): string => `Against ${against}${lead} ${outputText(output)}.`;
  if (shortfall)
    yield finding("fail", `The outputs ${shortfall.what}.${culprit ? ` ${culprit}` : ""}`, shortfall.lines);
  else if (worst && isWaveform(worst) && worst.sqnrDb < LEAST_OUTPUT_SQNR)
    yield finding("note", `${sentence(worst, ",")} A waveform can sound right even so: listen to it.`);
  else if (worst) yield finding("pass", sentence(worst, count > 1 ? `, the worst of ${count} outputs is` : ","));
  const lines = found.unmeasuredOutputs.map(({ name, reason }) => `${name}: ${reason}`);
  if (lines.length > 0)
    yield finding("note", `${plural(lines.length, "output has", "outputs have")} no figures.`, lines);
}

function* expectedFindings(found: OutputComparison, model: Model, minSqnrDb?: number): Generator<Finding> {
  // A test states its outputs exactly, but a quantized model may be run on that of its original.
  const mustEqual = found.precision === "float32" ? "are not the expected ones" : undefined;
  yield* distanceFindings(found, "the expected values", shortfallOf(found, model, minSqnrDb, mustEqual));
}

const runAlone = (model: Model, { runtime, feeds, expected }: Trial): Promise<OutputComparison> =>
  withProgress("Running", (task) => checkOutputs(model, feeds, { ...task, runtime, expected }));

async function* checkAlone(model: Model, trial: Trial, { minSqnrDb }: OutputLimits): AsyncGenerator<Finding> {
  const found = await runAlone(model, trial);
  const [first] = found.nonFiniteOutputs;
  const suspects = first ? [first.sample] : found.precision === "float16" ? trial.feeds.keys() : [];
  const origin = await nonFiniteOrigin(model, trial, suspects);
  yield finiteFinding(found, trial, origin);
  if (!first) yield* origin.map(overflowNote);
  if (trial.expected) yield* expectedFindings(found, model, minSqnrDb);
}

async function* checkBoth(reference: Model, model: Model, trial: Trial, limits: OutputLimits): AsyncGenerator<Finding> {
  const { runtime, feeds } = trial;
  const compare = (activations: boolean) =>
    withProgress(activations ? "Tracing" : "Running", (task) =>
      compareRuns(reference, model, feeds, { ...task, runtime, activations }),
    );
  const found = await compare(false);
  const mustEqual = limits.hasSameWeights ? "differ, although the weights are identical" : undefined;
  let shortfall = shortfallOf(found, model, limits.minSqnrDb, mustEqual);
  const isFinite = found.nonFiniteOutputs.length === 0;
  const traced = shortfall || !isFinite || found.precision === "float16" ? await compare(true) : undefined;
  // In coarser numbers, equal graphs differ by how they round. So it takes a node that stands out.
  if (found.precision !== "float32" && !traced?.culprit) shortfall = shortfallOf(found, model, limits.minSqnrDb);
  const culprit = traced && culpritText(traced);
  yield finiteFinding(found, trial, culprit && !shortfall ? [culprit] : []);
  yield* distanceFindings(found, "the reference", shortfall, culprit);
  if (culprit && isFinite && !shortfall && traced.culprit)
    yield traced.culprit.nonFiniteMismatches > 0 ? overflowNote(culprit) : finding("note", culprit);
  // The test's inputs may be of the reference's dtypes only.
  if (trial.expected && feeds.every((sample) => model.checkInputs(sample).length === 0))
    yield* expectedFindings(await runAlone(model, trial), model, limits.minSqnrDb);
}

/** `reference` is one that can be run. */
export async function* checkRuns(
  model: Model,
  reference: Model | undefined,
  trial: Trial,
  limits: OutputLimits,
): AsyncGenerator<Finding> {
  try {
    yield* reference ? checkBoth(reference, model, trial, limits) : checkAlone(model, trial, limits);
  } catch (error) {
    if (!(error instanceof TensorError && error.code === "RUNTIME")) throw error;
    // If the reference fails too, the fault is not the model's.
    if (reference) await runAlone(reference, { ...trial, expected: undefined }).catch(() => Promise.reject(error));
    yield finding("fail", "The model does not run.", [error.message]);
  }
  if (trial.isMadeUp) yield finding("note", MADE_UP_NOTE);
}
