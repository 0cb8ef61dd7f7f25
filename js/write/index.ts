export { rewrite, useWasmModule, writeIndex } from "./rewrite.js";
export type { Draft, RewriteOptions, WeightFormat } from "./types.js";
