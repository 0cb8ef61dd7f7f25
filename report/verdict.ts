// What a comparison comes to: its figures and their wording, the pairs in order, and what was not measured.
import type { Comparison, Slice, TensorInfo } from "onnx-tensors";
import { displayName, formatBox, formatPercent, formatShape, plural } from "./format";
import { product, slicedShape } from "./shapes";

/** Below this share of the reference's weight values, a total says too little. */
export const LEAST_COVERAGE = 0.99;

/** A whole pair, or a partial one with its slices. */
export type Pair = Comparison["pairs"][number] & { readonly referenceSlice?: Slice; readonly candidateSlice?: Slice };
export type Side = "reference" | "candidate";

type Figures = Pick<Pair, "sqnrDb" | "nonFiniteMismatches">;

export const isIdentical = (pair: Figures): boolean => pair.sqnrDb === Infinity && pair.nonFiniteMismatches === 0;

export const formatDb = (db: number): string => `${db.toFixed(1).replace("Infinity", "∞")} dB`;

export function formatSqnr(pair: Figures): string {
  if (pair.sqnrDb !== Infinity) return formatDb(pair.sqnrDb);
  return isIdentical(pair) ? "identical" : "otherwise equal";
}

/** The shape of what was measured, in the reference's layout. */
export const pairShape = (pair: Pair): number[] => slicedShape(pair.reference.logicalShape, pair.referenceSlice);

/** The reference's label, with the slice where only part of it is meant. */
export function pairLabel(pair: Pair): string {
  const { label, logicalShape } = pair.reference;
  const isPart = pair.referenceSlice && product(pairShape(pair)) < product(logicalShape);
  return displayName(label) + (isPart ? formatBox(pair.referenceSlice) : "");
}

/** How the two were found to belong together. */
export function matchText({ matchedBy, transposed, referenceSlice }: Pair): string {
  const by = { name: "by name", graph: "by place in the graph", values: "by values", caller: "as given" }[matchedBy];
  return `${by}${referenceSlice ? ", part of a fused tensor" : ""}${transposed ? ", transposed" : ""}`;
}

/** Whole and partial pairs together, worst first: those of weights, or those of the other tensors. */
export function rankedPairs({ pairs, partialPairs }: Comparison, of: "weights" | "constants" = "weights"): Pair[] {
  return [...pairs, ...partialPairs]
    .filter(({ reference }) => (reference.role === "weight") === (of === "weights"))
    .sort((a, b) => b.nonFiniteMismatches - a.nonFiniteMismatches || a.sqnrDb - b.sqnrDb || 0);
}

export interface NotMeasured {
  readonly side: Side;
  readonly tensor: TensorInfo;
  readonly reason: string;
  /** Why a pair has no figures, or that a tensor has no partner. */
  readonly kind: "unreadable" | "sideFile" | "shapeChanged" | "alone";
}

/** Every tensor without figures, weights first. A tensor whose shape changed is listed once. */
export function notMeasured({ unmeasured, onlyInReference, onlyInCandidate }: Comparison): NotMeasured[] {
  const byLabel = new Map(onlyInCandidate.map((tensor) => [tensor.label, tensor]));
  const alone = new Set(onlyInCandidate);
  const pairs = unmeasured.map(({ reference, code, detail }): NotMeasured => {
    const kind = code === "EXTERNAL_DATA" ? "sideFile" : "unreadable";
    return { side: "reference", tensor: reference, kind, reason: detail };
  });
  const references = onlyInReference.map((tensor): NotMeasured => {
    const namesake = tensor.role === "weight" && tensor.label ? byLabel.get(tensor.label) : undefined;
    const [from, to] = [tensor, namesake ?? tensor].map(({ logicalShape }) => formatShape(logicalShape));
    return namesake && from !== to && alone.delete(namesake)
      ? { side: "reference", tensor, kind: "shapeChanged", reason: `Its shape changed from ${from} to ${to}` }
      : { side: "reference", tensor, kind: "alone", reason: "Only in the reference" };
  });
  const candidates = Array.from(alone, (tensor): NotMeasured => ({
    side: "candidate",
    tensor,
    kind: "alone",
    reason: "Only in the candidate",
  }));
  const isWeight = ({ tensor }: NotMeasured) => Number(tensor.role === "weight");
  return [...pairs, ...references, ...candidates].sort((a, b) => isWeight(b) - isWeight(a));
}

export type Verdict = Comparison["summary"] & {
  /** How many of the reference's weights were measured, in whole or in part. */
  readonly measured: number;
  /** How many of those the candidate has unchanged, and whole. */
  readonly identical: number;
  /** One sentence. */
  readonly headline: string;
  /** The total, such as "21.1 dB". */
  readonly sqnrText: string;
  /** Why the total is not the whole story. */
  readonly warnings: readonly string[];
};

function countIdentical(pairs: Pair[]): number {
  const changed = new Set(pairs.filter((pair) => !isIdentical(pair)).map(({ reference }) => reference.id));
  const valuesLeft = new Map<number, number>();
  for (const pair of pairs) {
    const { id, logicalShape } = pair.reference;
    if (!changed.has(id)) valuesLeft.set(id, (valuesLeft.get(id) ?? product(logicalShape)) - product(pairShape(pair)));
  }
  return [...valuesLeft.values()].filter((left) => left <= 0).length;
}

function warningsOf(comparison: Comparison, pairs: Pair[]): string[] {
  const { coverage } = comparison.summary;
  const left = notMeasured(comparison).filter(({ tensor }) => tensor.role === "weight");
  const count = (kind: NotMeasured["kind"], side: Side = "reference") =>
    left.filter((entry) => entry.kind === kind && entry.side === side).length;
  const counted = (weights: number, text: string) => weights > 0 && `${plural(weights, "weight")} ${text}.`;
  return [
    pairs.length > 0 &&
      coverage < LEAST_COVERAGE &&
      `Only ${formatPercent(coverage)} of the reference's weight values were measured. The figures say nothing of the rest.`,
    counted(
      pairs.filter((pair) => pair.nonFiniteMismatches > 0).length,
      "with NaN or infinity on one side only, which SQNR leaves out",
    ),
    counted(count("sideFile"), "not measured, because a side file cannot be read"),
    counted(count("unreadable"), "not measured, for want of real values"),
    counted(count("shapeChanged"), "changed shape"),
    pairs.length > 0 && counted(count("alone"), "only in the reference"),
    pairs.length > 0 && counted(count("alone", "candidate"), "only in the candidate"),
  ].filter((warning) => warning !== false);
}

export function verdictOf(comparison: Comparison): Verdict {
  const { summary } = comparison;
  const pairs = rankedPairs(comparison);
  const [worst] = pairs;
  const measured = new Set(pairs.map(({ reference }) => reference.id)).size;
  const warnings = warningsOf(comparison, pairs);
  const nonFiniteMismatches = worst?.nonFiniteMismatches ?? 0;
  const sqnrText = summary.sqnrDb === null ? "none" : formatSqnr({ sqnrDb: summary.sqnrDb, nonFiniteMismatches });

  function headline(): string {
    if (!worst && warnings.length > 0) return "No weights could be measured.";
    if (!worst) return "No weights could be paired. Are these two versions of one model?";
    if (isIdentical(worst))
      return summary.coverage < 1 || warnings.length > 0
        ? "The weights that were measured are identical."
        : "Every weight is identical.";
    if (nonFiniteMismatches > 0) return `The weights differ by NaN or infinity, most in ${pairLabel(worst)}.`;
    return `The weights differ: ${sqnrText} in total, and ${formatSqnr(worst)} at worst.`;
  }
  return { ...summary, measured, identical: countIdentical(pairs), headline: headline(), sqnrText, warnings };
}
