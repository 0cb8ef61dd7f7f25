// The WebAssembly instance: made on first use, and replaced if it traps or grows large. That is
// possible because it holds nothing between calls.
import { type Core, instantiate } from "../../build/wasm/core.js";
import { wasmBytes } from "../../build/wasm/bytes.js";
import { classOf, refuse } from "../base/arguments.js";
import { reasonOf, TensorError } from "../base/errors.js";

/** @internal */
export interface Engine {
  readonly core: Core;
  readonly memory: WebAssembly.Memory;
  /** Its memory may be in any state, so nothing calls it again. */
  isTrapped?: boolean;
}

/** WebAssembly memory never shrinks, so an instance that has grown past this is dropped. */
const MAX_IDLE_BYTES = 32 << 20;

/** The smallest module that has a SIMD type: one function signature, which returns a v128. */
const SIMD_PROBE = [0, 97, 115, 109, 1, 0, 0, 0, 1, 5, 1, 96, 0, 1, 123];

let compiled: WebAssembly.Module | undefined;
let compiling: Promise<void> | undefined;
let current: Engine | undefined;

/**
 * Optional, before first use: for hosts that cannot compile the inlined WebAssembly. The module is
 * exported as `onnx-tensors/onnx_tensors.wasm`.
 */
export function useWasmModule(module: WebAssembly.Module): void {
  if (classOf(module) !== "WebAssembly.Module") refuse("module", "a WebAssembly.Module", module);
  try {
    current = instantiate(module);
  } catch (cause) {
    const message = `module is not this version's onnx_tensors.wasm: ${reasonOf(cause)}`;
    throw new TensorError({ code: "INVALID_ARGUMENT", message, cause });
  }
  compiled = module;
}

function unsupportedHost(cause: unknown): TensorError {
  const error = (message: string): TensorError => new TensorError({ code: "UNSUPPORTED", message, cause });
  if (typeof WebAssembly === "undefined") return error("This host has no WebAssembly, or has it turned off.");
  if (typeof TextEncoder === "undefined" || typeof TextDecoder === "undefined") {
    return error("This host has no TextEncoder or TextDecoder. Under jsdom, set both globals from node:util.");
  }
  if (!WebAssembly.validate(Uint8Array.from(SIMD_PROBE))) {
    return error("This host lacks WebAssembly SIMD128. Use Chrome 96, Firefox 93, Safari 16.4, Node 20 or later.");
  }
  return error(
    "This host forbids compiling WebAssembly. Add 'wasm-unsafe-eval' to script-src in the content security " +
      `policy, or pass a compiled onnx-tensors/onnx_tensors.wasm to useWasmModule. It said: ${reasonOf(cause)}`,
  );
}

/** @internal Compiles off the main thread, for calls that are asynchronous anyway. */
export async function ready(): Promise<void> {
  if (compiled) return;
  try {
    await (compiling ??= WebAssembly.compile(wasmBytes()).then((module) => void (compiled ??= module)));
  } catch (cause) {
    compiling = undefined;
    throw unsupportedHost(cause);
  }
}

/** @internal */
export function acquire(): Engine {
  try {
    return (current ??= instantiate((compiled ??= new WebAssembly.Module(wasmBytes()))));
  } catch (cause) {
    throw unsupportedHost(cause);
  }
}

/** @internal Jobs under way keep a dropped instance alive until they end. */
export function dropIfLarge(engine: Engine): void {
  if (engine === current && engine.memory.buffer.byteLength > MAX_IDLE_BYTES) current = undefined;
}

/** @internal Gives up an instance that has thrown. The core replies with its errors, so this is none of them. */
export function abandon(engine: Engine, cause: unknown): TensorError {
  engine.isTrapped = true;
  if (engine === current) current = undefined;
  // A failed allocation stops at `unreachable`. A panic throws its own message first.
  const isOutOfMemory = (cause as Error | undefined)?.name === "RuntimeError" && /unreachable/i.test(reasonOf(cause));
  const message = isOutOfMemory
    ? `WebAssembly stopped for lack of memory (${reasonOf(cause)}).`
    : `onnx-tensors has a fault of its own (${reasonOf(cause)}). Please report it.`;
  return new TensorError({
    code: isOutOfMemory ? "TOO_LARGE" : "INTERNAL",
    message: `${message} Later calls still work.`,
    cause,
  });
}
