// Words for a comparison. The library has judged and ranked it already.
import type { Comparison, Pair, TensorInfo } from "onnx-tensors";
import { displayName, formatBox, formatCount, formatPercent, plural } from "./format";
import { slicedShape } from "./shapes";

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
export const pairLabel = ({ reference, referenceSlice }: Pair): string =>
  displayName(reference.label) + (referenceSlice.length > 0 ? formatBox(referenceSlice) : "");

/** How the two were found to belong together. */
export function matchText({ matchedBy, transposed, referenceSlice, candidateSlice, conversion }: Pair): string {
  const by = { name: "by name", graph: "by place in the graph", values: "by values", caller: "as given" }[matchedBy];
  const isPart = referenceSlice.length + candidateSlice.length > 0;
  return [by, conversion ?? (isPart && "part of a tensor"), transposed && "transposed"].filter(Boolean).join(", ");
}

export const pairsOf = ({ pairs }: Comparison, kind: Pair["kind"]): Pair[] =>
  pairs.filter((pair) => pair.kind === kind);

export interface NotMeasured {
  readonly side: Side;
  readonly tensor: TensorInfo;
  readonly reason: string;
}

/** Every tensor without figures, weights first. */
export function notMeasured(comparison: Comparison): NotMeasured[] {
  const alone = (side: Side, tensors: readonly TensorInfo[]): NotMeasured[] =>
    tensors.map((tensor) => ({ side, tensor, reason: `Only in the ${side}` }));
  const isWeight = ({ tensor }: NotMeasured): number => Number(tensor.role === "weight");
  return [
    ...comparison.unmeasured.map(
      ({ reference, detail }) => ({ side: "reference", tensor: reference, reason: detail }) as const,
    ),
    ...alone("reference", comparison.onlyInReference),
    ...alone("candidate", comparison.onlyInCandidate),
  ].sort((a, b) => isWeight(b) - isWeight(a));
}

const HEADLINES = {
  identical: "Identical: every weight is in its place, with equal values.",
  rounded: "Rounded: every weight is in its place, and within the limit on error.",
  different: "Different: the candidate is not a copy of the reference.",
  unknown: "Unknown: too little could be measured to tell.",
};

export const headlineOf = ({ verdict }: Pick<Comparison, "verdict">): string => HEADLINES[verdict.result];

/** How many of the reference's weights were measured, in whole or in part, and how many of those changed. */
export function weightCounts(comparison: Comparison): { measured: number; changed: number } {
  const weights = pairsOf(comparison, "weight");
  const count = (pairs: Pair[]): number => new Set(pairs.map(({ reference }) => reference.id)).size;
  return { measured: count(weights), changed: count(weights.filter((pair) => !isIdentical(pair))) };
}

/** There is none where the reference has no weights, since "100%" would say that something was measured. */
export function coveragePercent(comparison: Comparison): string | undefined {
  const { coverage } = comparison.summary;
  return coverage === 1 && weightCounts(comparison).measured === 0 ? undefined : formatPercent(coverage);
}

/** How far the changed weights are off, in one sentence. Those that did not change would flatter it. */
export function changeText(comparison: Comparison): string {
  const [{ measured, changed }, { changedSqnrDb, worstSqnrDb }] = [weightCounts(comparison), comparison.summary];
  if (measured === 0) return "No weight was measured.";
  if (changed === 0) return `No weight changed, of ${formatCount(measured)}.`;
  const subject = `${formatCount(changed)} of ${plural(measured, "weight")} changed`;
  const worst = pairsOf(comparison, "weight").find(({ sqnrDb }) => sqnrDb === worstSqnrDb);
  if (changedSqnrDb === null || !worst) return `${subject}, some to or from NaN or infinity.`;
  const together = changed > 1 ? `${formatDb(changedSqnrDb)} together, and at worst ` : "";
  return `${subject}: ${together}${formatSqnr(worst)} in ${pairLabel(worst)}.`;
}
