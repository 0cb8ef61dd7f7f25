// The same for `onnx-tensors/write`.
import "./workerd.js";
import module from "./onnx_tensors_write.wasm";
import { useWasmModule } from "./write/index.js";

useWasmModule(module);

export * from "./write/index.js";
