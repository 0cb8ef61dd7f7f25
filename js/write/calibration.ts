// What `calibrate` hands to `rewrite`.
import { refuse } from "../base/arguments.js";
import { fail } from "../base/errors.js";
import type { Task } from "../base/task.js";
import type { TensorInfo } from "../model/info.js";
import type { Model } from "../model/model.js";
import type * as core from "./generated.js";

/** What `calibrate` of `onnx-tensors/run` made of a model. It serves any number of rewrites of that model. */
export interface Calibration {
  /** The weights of MatMul and Gemm that int4 can take, in the order of the model's tensors. */
  readonly weights: readonly {
    readonly tensor: TensorInfo;
    /** "diagonal" weighs each input channel on its own, and gains less. "nearest" is plain rounding. */
    readonly method: "gptq" | "diagonal" | "nearest";
    /** Why the method is not "gptq". */
    readonly reason: string | null;
  }[];
}

/** @internal */
export interface Findings {
  readonly tensors: readonly TensorInfo[];
  readonly weights: readonly core.CalibratedWeight[];
  /** Runs the model, unless an earlier call has. */
  readonly sensitivities: (model: Model, task: Task) => Promise<readonly core.Sensitivity[]>;
}

/** @internal */
export const findings = new WeakMap<Calibration, Findings>();

const outlineOf = (tensors: readonly TensorInfo[]): string =>
  JSON.stringify(tensors.map(({ name, dtype, shape }) => [name, dtype, shape]));

/** @internal The core checks the weights' values. */
export function findingsFor(model: Model, calibration: Calibration): Findings {
  const found = findings.get(calibration) ?? refuse("calibration", "a result of calibrate", calibration);
  if (outlineOf(found.tensors) === outlineOf(model.tensors)) return found;
  return fail("INVALID_ARGUMENT", "The calibration was made for a model with other tensors.");
}
