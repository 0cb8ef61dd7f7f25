export { useWasmModule } from "../engine/engine.js";
export type { Calibration } from "./calibration.js";
export { rewrite, writeIndex } from "./rewrite.js";
export type { Draft, RewriteOptions, WeightFormat } from "./types.js";
