import { knownOptions, optional, optionsOf, refuse, TASK_OPTIONS } from "../base/arguments.js";
import { type Problem, problemOf } from "../base/errors.js";
import { Task, type TaskOptions } from "../base/task.js";
import * as core from "../engine/generated.js";
import type { Slice } from "../tensor/slice.js";
import type { TensorInfo, TensorRef } from "./info.js";
import { Model } from "./model.js";

/** Two tensors that hold the same weight, and how far apart they are. */
export interface Pair {
  readonly reference: TensorInfo;
  readonly candidate: TensorInfo;
  /** What showed that they belong together. "graph" is their places in it. */
  readonly matchedBy: "name" | "graph" | "values" | "caller";
  /** The candidate's last two axes are swapped against the reference's. */
  readonly transposed: boolean;
  readonly maxAbsError: number;
  readonly rmse: number;
  /** 10 log10(sum(reference^2) / sum(error^2)); Infinity when they are equal, zeros too. */
  readonly sqnrDb: number;
  /** 1 when both are all zero, 0 when only one is. */
  readonly cosine: number;
  /**
   * Positions that differ where either side is NaN or infinite; NaN equals NaN. The figures above
   * leave out every position with such a value.
   */
  readonly nonFiniteMismatches: number;
}

/** What {@link compareModels} found. It measures weights, not activations. */
export interface Comparison {
  /** Worst first: by `nonFiniteMismatches`, most first, then by `sqnrDb`, lowest first. A tied weight is in several. */
  readonly pairs: readonly Pair[];
  /**
   * In the same order, the pairs of which one side is part of a fused tensor. Each slice is of its own tensor's
   * `logicalShape`, and is empty for the side that is whole.
   */
  readonly partialPairs: readonly (Pair & { readonly referenceSlice: Slice; readonly candidateSlice: Slice })[];
  /** Pairs without figures: strings, broken tensors, unresolved codes, and those whose side file is missing. */
  readonly unmeasured: readonly (Problem & { readonly reference: TensorInfo; readonly candidate: TensorInfo })[];
  /** Without a partner. A weight's scales and zero points are part of it, and not listed. */
  readonly onlyInReference: readonly TensorInfo[];
  readonly onlyInCandidate: readonly TensorInfo[];
  /** Totals over the tensors whose role is "weight". */
  readonly summary: {
    /** Of all measured values as one tensor, or null without any. */
    readonly sqnrDb: number | null;
    /** How much of the reference's weight values was measured, from 0 to 1. It is 1 if there are none. */
    readonly coverage: number;
    /** Scales and zero points count. */
    readonly referenceBytes: number;
    readonly candidateBytes: number;
    /** `candidateBytes`, in bits for each of the candidate's weight values. */
    readonly bitsPerWeight: number;
  };
}

/** What {@link compareModels} takes. */
export interface CompareOptions extends TaskOptions {
  /** A tensor of the reference for which it is false is left out, of the summary too, and so is its partner. */
  filter?: (reference: TensorInfo) => boolean;
  /** These are paired first. Without `transposed`, their shapes and values say which way round they are. */
  pairs?: readonly { reference: TensorRef; candidate: TensorRef; transposed?: boolean }[];
}

function optionsRecord(reference: Model, candidate: Model, { filter, pairs = [] }: CompareOptions): core.Options {
  optional("filter", filter, "function");
  if (!Array.isArray(pairs)) refuse("pairs", "an array", pairs);
  return {
    excluded: filter ? reference.tensors.filter((info) => !filter(info)).map(({ id }) => id) : [],
    pairs: Array.from(pairs as NonNullable<CompareOptions["pairs"]>, (pair, i) => ({
      transposed: optional(`pairs[${i}].transposed`, optionsOf(pair, `pairs[${i}]`).transposed, "boolean") ?? null,
      reference: reference.tensor(pair?.reference).id,
      candidate: candidate.tensor(pair.candidate).id,
    })),
  };
}

/** A fused tensor is cut along one axis, and the core takes all of those before it. */
function sliceOf(parts: readonly core.SlicePart[]): Slice {
  return parts.map((part, axis) =>
    part.kind === "range" && axis === parts.length - 1 ? [part.start, part.stop] : null,
  );
}

/**
 * Pairs the tensors of two models by their names, their places in the graph and their values, and measures each
 * pair. It holds at most one pair at a time.
 */
export async function compareModels(reference: Model, candidate: Model, options?: CompareOptions): Promise<Comparison> {
  const [left, right] = [Model.handleOf(reference, "reference"), Model.handleOf(candidate, "candidate")];
  const task = Task.start(options, left.byteLength + right.byteLength);
  const request = core.compare(
    left.record,
    right.record,
    optionsRecord(reference, candidate, knownOptions(options, [...TASK_OPTIONS, "filter", "pairs"])),
  );
  const found = await left.run(request, task, undefined, right);
  const sidesOf = (pair: core.Pair): Pick<Pair, "reference" | "candidate"> => ({
    reference: reference.tensor(pair.reference),
    candidate: candidate.tensor(pair.candidate),
  });
  const [pairs, partialPairs]: [Pair[], Comparison["partialPairs"][number][]] = [[], []];
  for (const { pair, matchedBy, figures } of found.pairs) {
    const measured = { ...sidesOf(pair), matchedBy, transposed: pair.transposed, ...figures };
    if (!pair.slices) pairs.push(measured);
    else
      partialPairs.push({
        ...measured,
        referenceSlice: sliceOf(pair.slices[0]),
        candidateSlice: sliceOf(pair.slices[1]),
      });
  }
  return {
    pairs,
    partialPairs,
    unmeasured: found.unmeasured.map(([pair, error]) => ({ ...sidesOf(pair), ...problemOf(error) })),
    onlyInReference: found.onlyInReference.map((id) => reference.tensor(id)),
    onlyInCandidate: found.onlyInCandidate.map((id) => candidate.tensor(id)),
    summary: found.summary,
  };
}
