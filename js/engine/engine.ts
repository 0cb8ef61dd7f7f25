// The WebAssembly instance: made on first use, and replaced if it traps or grows large. That is
// possible because it holds nothing between calls.
import { type Core, instantiate } from "../../build/wasm/core.js";
import { classOf, refuse } from "../base/arguments.js";
import { fail, reasonOf, TensorError } from "../base/errors.js";

/** @internal */
export interface Engine {
  readonly core: Core;
  readonly memory: WebAssembly.Memory;
  /** A view of the memory, which is emptied when that grows. */
  bytes?: Uint8Array;
  /** Its memory may be in any state, so nothing calls it again. */
  isTrapped?: boolean;
}

/** @internal What a module can do. Each can also do what those of lower levels can. */
export const Level = { tensors: 0, models: 1, writing: 2 } as const;

/** The module of one entry. The build writes these: see scripts/build.mjs. */
interface ModuleSource {
  readonly level: number;
  readonly file: string;
  load(): Uint8Array<ArrayBuffer> | WebAssembly.Module;
}

/** The largest that the program's entries have offered. */
let source: ModuleSource;
let compiled: { readonly level: number; readonly module: WebAssembly.Module } | undefined;
let compiling: Promise<void> | undefined;
let current: Engine | undefined;

/** WebAssembly memory never shrinks, so an instance that has grown past this is dropped. */
const MAX_IDLE_BYTES = 32 << 20;

/** The smallest module that has a SIMD type: one function signature, which returns a v128. */
const SIMD_PROBE = [0, 97, 115, 109, 1, 0, 0, 0, 1, 5, 1, 96, 0, 1, 123];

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
      `policy, or pass a compiled onnx-tensors/${source.file} to useWasmModule. It said: ${reasonOf(cause)}`,
  );
}

/** @internal Makes an entry's module available, and gives back one of its exports. */
export function offering<T>(offered: ModuleSource, exported: T): T {
  if (offered.level > (source?.level ?? -1)) source = offered;
  return exported;
}

/** Jobs under way end on the instance that they began on. */
function adopt(level: number, module: WebAssembly.Module, engine?: Engine): void {
  if (level < (compiled?.level ?? 0)) return;
  compiled = { level, module };
  current = engine;
}

/**
 * Optional, before first use: for hosts that cannot compile the inlined WebAssembly. Pass
 * `onnx-tensors/onnx_tensors.wasm`, or the module of the largest entry that the program uses.
 */
export function useWasmModule(module: WebAssembly.Module): void {
  if (classOf(module) !== "WebAssembly.Module") refuse("module", "a WebAssembly.Module", module);
  try {
    const engine = instantiate(module);
    adopt(engine.core.level(), module, engine);
  } catch (cause) {
    fail("INVALID_ARGUMENT", `module is not one of this version of onnx-tensors: ${reasonOf(cause)}`, { cause });
  }
}

async function compile(): Promise<void> {
  const { level, load } = source;
  try {
    const loaded = load();
    const module = ArrayBuffer.isView(loaded) ? await WebAssembly.compile(loaded as BufferSource) : loaded;
    if (level > (compiled?.level ?? -1)) adopt(level, module);
  } catch (cause) {
    throw unsupportedHost(cause);
  }
}

/** @internal Has a module of at least this level compiled, off the main thread. */
export async function ready(level: number): Promise<void> {
  if (source.level < level) fail("INTERNAL", "The entry's module is too small for this call.");
  while ((compiled?.level ?? -1) < level) await (compiling ??= compile().finally(() => (compiling = undefined)));
}

/** @internal Any module serves tensors. A call that needs more awaits `ready` first. */
export function acquire(): Engine {
  try {
    if (!compiled) {
      const loaded = source.load();
      const module = ArrayBuffer.isView(loaded) ? new WebAssembly.Module(loaded as BufferSource) : loaded;
      compiled = { level: source.level, module };
    }
    return (current ??= instantiate(compiled.module));
  } catch (cause) {
    throw unsupportedHost(cause);
  }
}

function drop(engine: Engine): void {
  if (engine === current) current = undefined;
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
