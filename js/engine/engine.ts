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
  readonly loader: Loader;
  /** Its memory may be in any state, so nothing calls it again. */
  isTrapped?: boolean;
}

/** WebAssembly memory never shrinks, so an instance that has grown past this is dropped. */
const MAX_IDLE_BYTES = 32 << 20;

/** The smallest module that has a SIMD type: one function signature, which returns a v128. */
const SIMD_PROBE = [0, 97, 115, 109, 1, 0, 0, 0, 1, 5, 1, 96, 0, 1, 123];

function unsupportedHost(cause: unknown, file: string): TensorError {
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
      `policy, or pass a compiled onnx-tensors/${file} to useWasmModule. It said: ${reasonOf(cause)}`,
  );
}

/** @internal One module and its current instance. Reading has one, and writing another. */
export class Loader {
  current: Engine | undefined;
  #compiled: WebAssembly.Module | undefined;
  #compiling: Promise<void> | undefined;

  constructor(
    private readonly file: string,
    private readonly bytes: typeof wasmBytes,
    private readonly create: typeof instantiate,
  ) {}

  use(module: WebAssembly.Module): void {
    if (classOf(module) !== "WebAssembly.Module") refuse("module", "a WebAssembly.Module", module);
    try {
      this.current = { ...this.create(module), loader: this };
    } catch (cause) {
      const message = `module is not this version's ${this.file}: ${reasonOf(cause)}`;
      throw new TensorError({ code: "INVALID_ARGUMENT", message, cause });
    }
    this.#compiled = module;
  }

  /** Compiles off the main thread, for calls that are asynchronous anyway. */
  async ready(): Promise<void> {
    if (this.#compiled) return;
    try {
      await (this.#compiling ??= WebAssembly.compile(this.bytes()).then((module) => void (this.#compiled ??= module)));
    } catch (cause) {
      this.#compiling = undefined;
      throw unsupportedHost(cause, this.file);
    }
  }

  acquire(): Engine {
    try {
      return (this.current ??= {
        ...this.create((this.#compiled ??= new WebAssembly.Module(this.bytes()))),
        loader: this,
      });
    } catch (cause) {
      throw unsupportedHost(cause, this.file);
    }
  }
}

/** @internal */
export const reading = /* @__PURE__ */ new Loader("onnx_tensors.wasm", wasmBytes, instantiate);

/**
 * Optional, before first use: for hosts that cannot compile the inlined WebAssembly. The module is
 * exported as `onnx-tensors/onnx_tensors.wasm`.
 */
export function useWasmModule(module: WebAssembly.Module): void {
  reading.use(module);
}

/** @internal */
export function ready(): Promise<void> {
  return reading.ready();
}

function drop(engine: Engine): void {
  if (engine === engine.loader.current) engine.loader.current = undefined;
}

/** @internal Jobs under way keep a dropped instance alive until they end. */
export function dropIfLarge(engine: Engine): void {
  if (engine.memory.buffer.byteLength > MAX_IDLE_BYTES) drop(engine);
}

/** @internal Gives up an instance that has thrown. The core replies with its errors, so this is none of them. */
export function abandon(engine: Engine, cause: unknown): TensorError {
  engine.isTrapped = true;
  drop(engine);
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
