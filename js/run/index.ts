export { useWasmModule } from "../engine/engine.js";
export type { Calibration } from "../write/calibration.js";
export { calibrate } from "./calibrate.js";
export { compareRuns } from "./compare-runs.js";
export { makeFeeds } from "./feeds.js";
export { checkOutputs } from "./outputs.js";
export { runModel } from "./run-model.js";
export type {
  ActivationDistance,
  Distance,
  Feeds,
  OutputComparison,
  OutputDistance,
  RunComparison,
  RunOptions,
  Runtime,
  UnmeasuredValue,
} from "./types.js";
