// The onnxruntime that the user has installed. The package brings none.
import { createRequire } from "node:module";
import path from "node:path";
import type { Runtime } from "onnx-tensors/run";
import { Refusal } from "./failure";

/** The native one is several times as fast. */
const NAMES = ["onnxruntime-node", "onnxruntime-web"];

interface Settings {
  env: { logLevel?: string; wasm: { numThreads?: number } };
}

/** The project's, or else one that was installed beside the command, as `npm install --global` does. */
export function locate(name: string): string | undefined {
  // The command's files are in dist/cli/ of the package.
  for (const from of [path.resolve("package.json"), new URL("../../../package.json", import.meta.url)]) {
    try {
      return createRequire(from).resolve(name);
    } catch {
      // It is not installed there.
    }
  }
  return undefined;
}

export function findRuntime(): Runtime {
  let problem = "Running a model needs onnxruntime, and this project has none.";
  for (const name of NAMES) {
    const file = locate(name);
    try {
      if (!file) continue;
      const runtime = createRequire(import.meta.url)(file) as Settings;
      runtime.env.logLevel = "fatal";
      // Its threads would keep the process alive.
      runtime.env.wasm.numThreads = 1;
      return runtime;
    } catch (error) {
      problem = `${name} does not load: ${(error as Error).message}`;
    }
  }
  throw new Refusal(problem, "npm install --save-dev onnxruntime-node");
}
