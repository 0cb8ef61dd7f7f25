// Runs a function in a process of its own, whose memory and time are capped.
import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

/** This only ends a hang. */
const PATIENCE_MS = 120_000;

/**
 * Calls `CASES[name]` of the module `file`, which prepares a case and returns the action to measure.
 * WebAssembly memory and the JavaScript heap may each take `megabytes`. Gives the action's `result`
 * or `error`, its `seconds`, and by how many megabytes the process has `grown` at its peak.
 * @param {string} file
 * @param {string} name
 * @param {{ megabytes?: number, flags?: string[] }} [options]
 */
export async function capped(file, name, { megabytes = 256, flags = [] } = {}) {
  const caps = [`--wasm-max-mem-pages=${megabytes * 16}`, `--max-old-space-size=${megabytes}`];
  const args = [...caps, ...flags, fileURLToPath(new URL("measure.mjs", import.meta.url)), file, name];
  return JSON.parse((await promisify(execFile)(process.execPath, args, { timeout: PATIENCE_MS })).stdout);
}
