import { knownOptions, optional, optionsOf, refuse, TASK_OPTIONS } from "../base/arguments.js";
import { problemOf } from "../base/errors.js";
import { Task, type TaskOptions } from "../base/task.js";
import * as core from "../engine/generated.js";
import { encodeSlice, type Slice } from "../tensor/slice.js";
import type { Comparison, Finding, Pair } from "./comparison.js";
import type { TensorInfo } from "./info.js";
import { Model } from "./model.js";
import { conversionsOf, type PairRef } from "./pair-error.js";

/** What {@link compareModels} takes. */
export interface CompareOptions extends TaskOptions {
  /** A tensor of the reference for which it is false is left out, of the summary too, and so is its partner. */
  filter?: (reference: TensorInfo) => boolean;
  /** The same for the candidate, which is how to leave out a weight that only the candidate has. */
  filterCandidate?: (candidate: TensorInfo) => boolean;
  /** These are paired first. Without `transposed`, their shapes and their graphs say which way round they are. */
  pairs?: readonly PairRef[];
  /** The least SQNR of each weight, in place of what its formats explain. A misplaced weight is still "different". */
  minSqnrDb?: number;
  /** The least `coverage` for a verdict other than "unknown", 0.99 by default. If given, weights may be unreadable within it. */
  minCoverage?: number;
}

const OPTIONS = [...TASK_OPTIONS, "filter", "filterCandidate", "pairs", "minSqnrDb", "minCoverage"] as const;

function optionsRecord(reference: Model, candidate: Model, options: CompareOptions): core.Options {
  const { pairs = [], minSqnrDb, minCoverage } = options;
  if (!Array.isArray(pairs)) refuse("pairs", "an array", pairs);
  if (minSqnrDb !== undefined && (typeof minSqnrDb !== "number" || Number.isNaN(minSqnrDb)))
    refuse("minSqnrDb", "a number", minSqnrDb);
  if (minCoverage !== undefined && !(typeof minCoverage === "number" && minCoverage >= 0 && minCoverage <= 1))
    refuse("minCoverage", "a number from 0 to 1", minCoverage);
  const excluded = ({ tensors }: Model, name: "filter" | "filterCandidate"): number[] => {
    const filter = optional(name, options[name], "function");
    return filter ? tensors.filter((info) => !filter(info)).map(({ id }) => id) : [];
  };
  return {
    excludedReferences: excluded(reference, "filter"),
    excludedCandidates: excluded(candidate, "filterCandidate"),
    pairs: Array.from(pairs as readonly PairRef[], (pair, i) => ({
      transposed: optional(`pairs[${i}].transposed`, optionsOf(pair, `pairs[${i}]`).transposed, "boolean") ?? null,
      reference: reference.tensor(pair?.reference).id,
      candidate: candidate.tensor(pair.candidate).id,
      referenceSlice: encodeSlice(pair.referenceSlice, `pairs[${i}].referenceSlice`),
      candidateSlice: encodeSlice(pair.candidateSlice, `pairs[${i}].candidateSlice`),
    })),
    minSqnrDb: minSqnrDb ?? null,
    minCoverage: minCoverage ?? null,
  };
}

function sliceOf(parts: readonly core.SlicePart[], { logicalShape }: TensorInfo): Slice {
  return parts.map((part, axis) =>
    part.kind === "range" && part.stop - part.start !== logicalShape[axis] ? [part.start, part.stop] : null,
  );
}

/**
 * Says whether a candidate is a right copy of a reference. It pairs their tensors, does to them what exporters do,
 * measures each pair and judges the result. It holds at most one pair at a time.
 */
export async function compareModels(reference: Model, candidate: Model, options?: CompareOptions): Promise<Comparison> {
  const [left, right] = [Model.handleOf(reference, "reference"), Model.handleOf(candidate, "candidate")];
  const task = Task.start(options, left.byteLength + right.byteLength);
  const record = optionsRecord(reference, candidate, knownOptions(options, OPTIONS));
  const found = await left.run(core.compare(left.record, right.record, record), task, undefined, right);
  const sidesOf = (pair: core.Pair): Pick<Pair, "reference" | "candidate"> => ({
    reference: reference.tensor(pair.reference),
    candidate: candidate.tensor(pair.candidate),
  });
  const findings = found.verdict.findings.map((finding) => ({
    ...finding,
    result: (finding.result ?? "note") as Finding["result"],
    reference: reference.tensors[finding.reference ?? -1] ?? null,
    candidate: candidate.tensors[finding.candidate ?? -1] ?? null,
  }));
  const pairOf = ({ pair, isWeight, result, matchedBy, conversion, figures }: core.Measured): Pair => {
    const sides = sidesOf(pair);
    return {
      ...sides,
      kind: isWeight ? "weight" : "constant",
      result: result as Pair["result"],
      matchedBy,
      transposed: pair.transposed,
      referenceSlice: sliceOf(pair.referenceSlice, sides.reference),
      candidateSlice: sliceOf(pair.candidateSlice, sides.candidate),
      conversion,
      ...figures,
      ...(conversion && conversionsOf(pair, sides)),
    };
  };
  return {
    verdict: { result: found.verdict.result, reasons: findings.map(({ message }) => message), findings },
    pairs: found.pairs.map(pairOf),
    unmeasured: found.unmeasured.map(([pair, error]) => ({ ...sidesOf(pair), ...problemOf(error) })),
    onlyInReference: found.onlyInReference.map((id) => reference.tensor(id)),
    onlyInCandidate: found.onlyInCandidate.map((id) => candidate.tensor(id)),
    summary: found.summary,
  };
}
