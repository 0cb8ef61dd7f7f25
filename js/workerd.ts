// The entry for Cloudflare's workerd, which compiles WebAssembly only from an import.
import module from "./onnx_tensors.wasm";
import { useWasmModule } from "./index.js";

useWasmModule(module);

export * from "./index.js";
