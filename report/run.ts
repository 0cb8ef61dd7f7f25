// What running a model showed, in words.
import type { Diagnostic, Model, TaskOptions } from "onnx-tensors";
import type { ActivationDistance, OutputComparison, OutputDistance, RunComparison } from "onnx-tensors/run";
import { digitsToTellApart, formatFigure, formatPercent, plural } from "./format";
import { formatDb } from "./verdict";

/** An output with less is ruined. docs/running.md has the figures of sound models. */
export const LEAST_OUTPUT_SQNR = 5;
/** Float32 graphs that compute the same in another order agree better than this. */
const EQUAL_OUTPUT_SQNR = 60;
/** Logits with a larger divergence are ruined. Their SQNR can be high even so, since GPT-2's all lie near -100. */
const MOST_DIVERGENCE = 3;
/** An error this small counts as none, even in an output of zeros. It is that of ONNX's own tests. */
const NEGLIGIBLE_ERROR = 1e-7;

/** Such as `Pow node "/h.3/ln_1/Pow"`. A node without a name is known by its output. */
const nodeText = ({ node, opType, name }: Pick<ActivationDistance, "node" | "opType" | "name">): string =>
  node ? `${opType} node "${node}"` : `the ${opType} node with output "${name}"`;

/** Only for these do the agreement and the divergence mean something. */
const isLogits = ({ name }: OutputDistance): boolean => /logit/i.test(name);

/** A language model's, which matters only through the logits that come of it. */
export const isCache = ({ name }: OutputDistance): boolean => name.startsWith("present");

/** The lowest SQNR first, but caches last. */
export const worstFirst = ({ outputs }: OutputComparison): OutputDistance[] =>
  [...outputs].sort((a, b) => Number(isCache(a)) - Number(isCache(b)) || a.sqnrDb - b.sqnrDb || 0);

export const unequalOutputs = (found: OutputComparison): OutputDistance[] =>
  worstFirst(found).filter(({ sqnrDb, maxAbsError }) => sqnrDb < EQUAL_OUTPUT_SQNR && maxAbsError > NEGLIGIBLE_ERROR);

/** Speech that sounds the same can be out of phase, and then has an SQNR under 0. */
export const isWaveform = ({ name }: OutputDistance): boolean =>
  /^(waveform|wav|audio|audio_values|speech)$/i.test(name);

/** A cache is judged by the logits that come of it, and a label by its scores, where the model has those. */
export function ruinedOutputs(found: OutputComparison, model: Model): OutputDistance[] {
  const isTelling = (output: OutputDistance): boolean =>
    !isCache(output) && !/int|bool/.test(model.outputs.find((port) => port.name === output.name)?.type?.dtype ?? "");
  const judged = unequalOutputs(found).filter((output) => isTelling(output) || !found.outputs.some(isTelling));
  return judged.filter((output) =>
    isWaveform(output)
      ? output.nonFiniteMismatches > 0
      : output.sqnrDb < LEAST_OUTPUT_SQNR || (isLogits(output) && output.klDivergence > MOST_DIVERGENCE),
  );
}

const formatCosine = (cosine: number): string =>
  formatFigure(cosine, cosine > 0.9999 ? Math.min(digitsToTellApart(cosine, 1) - 1, 9) : 4);

/** Such as "logits: 17.2 dB, cosine 0.9905, top-1 agreement 91%, KL 0.087". */
export function outputText(output: OutputDistance): string {
  const { name, sqnrDb, cosine, nonFiniteMismatches, top1Agreement, klDivergence } = output;
  if (nonFiniteMismatches > 0)
    return `${name}: ${plural(nonFiniteMismatches, "value is", "values are")} NaN or infinite on one side only`;
  if (sqnrDb === Infinity) return `${name}: identical`;
  const more = `, top-1 agreement ${formatPercent(top1Agreement)}, KL ${formatFigure(klDivergence, 2)}`;
  return `${name}: ${formatDb(sqnrDb)}, cosine ${formatCosine(cosine)}${isLogits(output) ? more : ""}`;
}

/** Of a comparison with activations. */
export function culpritText({ culprit, activations }: RunComparison): string {
  if (activations.length === 0) return "No node can be named: the two graphs have no activation in common.";
  if (!culprit) return `No node stands out, of ${plural(activations.length, "activation")} that both models have.`;
  const what =
    culprit.nonFiniteMismatches > 0
      ? "is the first to be NaN or infinite on one side only"
      : `has ${formatDb(culprit.sqnrDb)}, a loss of ${formatDb(culprit.lossDb)} that its inputs do not explain`;
  const others = culprit.hasComparedInputs ? "" : ", or an earlier one that could not be compared";
  return `The culprit is ${nodeText(culprit)}${others}. Its output ${what}.`;
}

/** Where something first goes wrong in a run. */
export interface Trouble {
  readonly diagnostic: Diagnostic;
  readonly text: string;
}

/** The first NaN or infinity and the first float16 overflow, in the order of execution. */
export async function firstTroubles(run: Model, task?: TaskOptions): Promise<Trouble[]> {
  const diagnostics = await run.validate({ ...task, values: true });
  const firsts = ["NON_FINITE", "FLOAT16_OVERFLOW"].map((kind) => diagnostics.find(({ code }) => code === kind));
  const troubles: Trouble[] = [];
  for (const diagnostic of diagnostics.filter((found) => firsts.includes(found))) {
    const { name, producer } = run.tensor(diagnostic.tensorId ?? diagnostic.tensor);
    const place = producer ? nodeText({ ...producer, name }) : `"${name}", which no node computes`;
    const text =
      diagnostic.code === "NON_FINITE"
        ? `NaN or infinity begins at ${place}.`
        : `In float16, ${place} would be the first to overflow.`;
    troubles.push({ diagnostic, text });
  }
  return troubles;
}
