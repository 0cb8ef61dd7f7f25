import { type Problem, problemOf } from "../base/errors.js";
import { Task, type TaskOptions } from "../base/task.js";
import * as core from "../engine/generated.js";
import { run } from "../engine/jobs.js";
import type { TensorInfo } from "./info.js";
import { Model } from "./model.js";

/** What {@link compareModels} found. It measures weights, not activations. */
export interface Comparison {
  /** Worst first: by `nonFiniteMismatches`, most first, then by `sqnrDb`, lowest first. */
  readonly pairs: readonly {
    readonly reference: TensorInfo;
    readonly candidate: TensorInfo;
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
  }[];
  /** Pairs without figures: strings, broken tensors, and those whose side file is missing. */
  readonly unmeasured: readonly (Problem & { readonly reference: TensorInfo; readonly candidate: TensorInfo })[];
  /** Without a partner of the same shape. A weight's scales and zero points are part of it, and not listed. */
  readonly onlyInReference: readonly TensorInfo[];
  readonly onlyInCandidate: readonly TensorInfo[];
}

/**
 * Pairs the tensors of two models, through quantizers' renaming and transposing, and measures each
 * pair. It holds at most one pair at a time.
 */
export async function compareModels(reference: Model, candidate: Model, options?: TaskOptions): Promise<Comparison> {
  const [left, right] = [Model.handleOf(reference, "reference"), Model.handleOf(candidate, "candidate")];
  const task = Task.start(options, left.byteLength + right.byteLength);
  const found = await run(core.compare(left.record, right.record), [left.files, right.files], task);
  task.report(1);
  const sidesOf = (pair: core.Pair): { reference: TensorInfo; candidate: TensorInfo } => ({
    reference: reference.tensor(pair.reference),
    candidate: candidate.tensor(pair.candidate),
  });
  return {
    pairs: found.pairs.map(([pair, figures]) => ({ ...sidesOf(pair), transposed: pair.transposed, ...figures })),
    unmeasured: found.unmeasured.map(([pair, error]) => ({ ...sidesOf(pair), ...problemOf(error) })),
    onlyInReference: found.onlyInReference.map((id) => reference.tensor(id)),
    onlyInCandidate: found.onlyInCandidate.map((id) => candidate.tensor(id)),
  };
}
