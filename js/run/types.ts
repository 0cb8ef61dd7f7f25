import type { TaskOptions } from "../base/task.js";
import type { OrtTensorLike } from "../tensor/ort.js";
import type { Tensor } from "../tensor/tensor.js";

/** The module of onnxruntime-web or onnxruntime-node, as imported. */
export type Runtime = object;

/** One sample, by input name. An attention mask, type ids, position ids and an empty cache may be left out. */
export type Feeds = Record<string, Tensor | OrtTensorLike>;

/** What every call that runs a model takes. An abort takes effect when the runtime ends its current step. */
export interface RunOptions extends TaskOptions {
  runtime: Runtime;
  /** For `InferenceSession.create`, such as `{ executionProviders: ["webgpu"] }`. */
  sessionOptions?: object;
  /**
   * The bytes of activations that are held at once, 256 MiB by default. If there are more, the model runs again
   * for each part of them. One that is larger than this is held alone.
   */
  memoryBudget?: number;
}

/**
 * How far a value of the candidate is from the reference's, over all samples. The figures are those of a `Pair`, but
 * with any `nonFiniteMismatches`, `sqnrDb` is -Infinity, `cosine` NaN and `maxAbsError` Infinity.
 */
export interface Distance {
  readonly name: string;
  readonly sqnrDb: number;
  readonly cosine: number;
  readonly maxAbsError: number;
  readonly nonFiniteMismatches: number;
}

/** The two further figures take each row of the last axis for logits. */
export interface OutputDistance extends Distance {
  /** The share of rows whose largest value is in the same place. */
  readonly top1Agreement: number;
  /** The mean over the rows, in nats, of KL(reference || candidate) after a softmax. */
  readonly klDivergence: number;
}

/** `name`, `node` and `opType` are the reference's. */
export interface ActivationDistance extends Distance {
  readonly node: string;
  readonly opType: string;
  /** For a value that only the candidate quantizes, this is the value after DequantizeLinear. */
  readonly candidateName: string;
  /**
   * How much worse it is than its node's inputs and number format explain. It is 0 for an error that harms no later
   * value, and Infinity where NaN or infinity begins.
   */
  readonly lossDb: number;
  /** If not, its loss may be that of an earlier node, whose output only the reference has. */
  readonly hasComparedInputs: boolean;
}

/** A value that has no figures. */
export interface UnmeasuredValue {
  readonly name: string;
  /** "random": it differs between two runs of the reference. "type": it is no tensor of numbers. */
  readonly cause: "shape" | "random" | "missing" | "type";
  /** A sentence. */
  readonly reason: string;
}

/** What {@link checkOutputs} found. */
export interface OutputComparison {
  /** From the models as they are, with nothing exposed. */
  readonly outputs: readonly OutputDistance[];
  readonly unmeasuredOutputs: readonly UnmeasuredValue[];
  /** The candidate's outputs that hold NaN or infinity, masks apart, each with the first sample where it does. */
  readonly nonFiniteOutputs: readonly { readonly name: string; readonly sample: number }[];
  /** The coarsest numbers in either graph. Two runs of the same weights agree only as far as that allows. */
  readonly precision: "float32" | "float16" | "int8" | "int4";
}

/** What {@link compareRuns} found. */
export interface RunComparison extends OutputComparison {
  /** With `activations`: those that both models have, in the order of execution. */
  readonly activations: readonly ActivationDistance[];
  readonly unmeasuredActivations: readonly UnmeasuredValue[];
  /** The first activation with the largest `lossDb`, or null if none stands out. */
  readonly culprit: ActivationDistance | null;
}
