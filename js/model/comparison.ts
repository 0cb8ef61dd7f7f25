// What comparing two models gives.
import type { Problem } from "../base/errors.js";
import type { Slice } from "../tensor/slice.js";
import type { TensorInfo } from "./info.js";

/** Two tensors, or parts of them, that should hold the same values, and how far apart they are. */
export interface Pair {
  readonly reference: TensorInfo;
  readonly candidate: TensorInfo;
  /** A mask is a constant, whatever its `role`. */
  readonly kind: "weight" | "constant";
  /** "rounded" is no further apart than the two formats explain. */
  readonly result: "identical" | "rounded" | "different";
  /** What showed that they belong together. "graph" is their places in it. */
  readonly matchedBy: "name" | "graph" | "values" | "caller";
  /** The candidate's last two axes are swapped against the reference's. */
  readonly transposed: boolean;
  /** Which part of a fused tensor is meant, in its own `logicalShape`. It is empty for a side that is whole. */
  readonly referenceSlice: Slice;
  readonly candidateSlice: Slice;
  /** What an exporter did, and was done here too before measuring, such as "batch norm folded in". */
  readonly conversion: string | null;
  readonly maxAbsError: number;
  readonly rmse: number;
  /** 10 log10(sum(reference^2) / sum(error^2)); Infinity when they are equal, zeros too. */
  readonly sqnrDb: number;
  /** 1 when both are all zero, 0 when only one is. */
  readonly cosine: number;
  /**
   * Positions that differ where either side is NaN or infinite; NaN equals NaN. The figures above leave out every
   * position with such a value. If that leaves none, `sqnrDb` is -Infinity.
   */
  readonly nonFiniteMismatches: number;
}

/** One reason for a verdict. */
export interface Finding {
  readonly kind:
    | "misplaced"
    | "turned"
    | "nonFinite"
    | "error"
    | "noOrigin"
    | "lost"
    | "constant"
    | "unmeasured"
    | "coverage"
    | "leftOut";
  /** A note does not change the verdict. */
  readonly result: "different" | "unknown" | "note";
  readonly message: string;
  /** The tensor that it is about, in each model that has it. */
  readonly reference: TensorInfo | null;
  readonly candidate: TensorInfo | null;
}

/** What {@link compareModels} found. It looks at tensors, and not at what the graph computes with them. */
export interface Comparison {
  readonly verdict: {
    /**
     * - "identical": every weight is in its place, with equal values.
     * - "rounded": in its place, and no further off than the two formats explain.
     * - "different": a weight or constant is further off, in the wrong place, turned, lost or of no origin.
     * - "unknown": nothing is different, but too little could be measured to tell.
     */
    readonly result: "identical" | "rounded" | "different" | "unknown";
    /** The message of each finding. */
    readonly reasons: readonly string[];
    /** The gravest first. */
    readonly findings: readonly Finding[];
  };
  /**
   * Weights come before constants, "different" before the rest, and then the worst first: by `nonFiniteMismatches`
   * and then by `sqnrDb`. A tied or fused weight is in several.
   */
  readonly pairs: readonly Pair[];
  /** Pairs without figures: strings, broken tensors, unresolved codes, and those whose side file is missing. */
  readonly unmeasured: readonly (Problem & { readonly reference: TensorInfo; readonly candidate: TensorInfo })[];
  /** Without a partner. A weight's scales, and a batch norm that is folded into it, are part of it and not listed. */
  readonly onlyInReference: readonly TensorInfo[];
  readonly onlyInCandidate: readonly TensorInfo[];
  /** Totals over the weights. Each SQNR is null if it has no values, or if one is NaN or infinite on one side only. */
  readonly summary: {
    /** Of all measured values as one tensor. Weights that did not change make it look better. */
    readonly sqnrDb: number | null;
    /** The same over the weights that are not identical. */
    readonly changedSqnrDb: number | null;
    /** Of the worst of those. */
    readonly worstSqnrDb: number | null;
    /** How much of the reference's weight values was measured, from 0 to 1. It is 1 if there are none. */
    readonly coverage: number;
    /** Scales and zero points count. */
    readonly referenceBytes: number;
    readonly candidateBytes: number;
    /** `candidateBytes`, in bits for each of the candidate's weight values. */
    readonly bitsPerWeight: number;
  };
}
