// Fetches onnxruntime-web from beside the page, when a model is first run.
import type { RunOptions, Runtime } from "onnx-tensors/run";
import { refusal, type Provider } from "../protocol";

/** The plain build is half the size, and has operators that the other's wasm provider lacks. */
const BUILDS: Record<Provider, string> = { wasm: "ort.wasm.min.mjs", webgpu: "ort.webgpu.min.mjs" };

export const sessionOptionsOf = (provider: Provider) => ({ executionProviders: [provider] });

export async function backendOf(provider: Provider): Promise<Required<Pick<RunOptions, "runtime" | "sessionOptions">>> {
  const url = new URL(`runtime/${BUILDS[provider]}`, location.href).href;
  // A browser remembers an import that failed, and does not say why.
  if ((await fetch(url, { method: "HEAD" })).status === 404)
    throw refusal("Running a model takes onnxruntime-web, which is not installed.", "NO_RUNTIME");
  return { runtime: (await import(url)) as Runtime, sessionOptions: sessionOptionsOf(provider) };
}
