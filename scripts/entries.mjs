// The package's entries, and the WebAssembly modules that serve them.

/**
 * Smallest first. Each can do all that those before it can, so a program runs only the largest that it uses.
 * The position is the level of `js/engine/engine.ts` and `src/bindings/mod.rs`.
 */
export const MODULES = [
  { file: "onnx_tensors_tensor.wasm", features: "" },
  { file: "onnx_tensors.wasm", features: "models" },
  // Running adds a fifth to writing. A module of its own would add a megabyte to the package.
  { file: "onnx_tensors_write.wasm", features: "run" },
];

/** `index` is `onnx-tensors`, and any other is `onnx-tensors/NAME`. Each also stands in package.json's `exports`. */
export const ENTRIES = [
  { name: "tensor", source: "js/tensor.ts", level: 0 },
  { name: "index", source: "js/index.ts", level: 1 },
  { name: "write", source: "js/write/index.ts", level: 2 },
  { name: "run", source: "js/run/index.ts", level: 2 },
];
