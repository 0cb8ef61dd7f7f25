export { useWasmModule } from "../engine/engine.js";
export { rewrite, writeIndex } from "./rewrite.js";
export type { Draft, RewriteOptions, WeightFormat } from "./types.js";
