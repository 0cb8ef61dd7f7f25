// Both of onnxruntime's packages, in Node and in a page.
import path from "node:path";
import * as web from "onnxruntime-web";
import { nativeRuntime } from "../../scripts/native-runtime.mjs";
import { root } from "../../scripts/tools.mjs";
import { openPage } from "./page.mjs";

web.env.wasm.numThreads = 1;

export const RUNTIMES = { "onnxruntime-node": nativeRuntime(), "onnxruntime-web": web };

/** Its globals are `lib`, which has the entry for running too, `runtime`, and `cases`, which is run-cases.mjs. */
export async function openRunPage(t, folders, flags) {
  const ort = path.join(root, "node_modules", "onnxruntime-web", "dist");
  const { page, close } = await openPage({ "/ort/": ort, "/support/": import.meta.dirname, ...folders }, flags);
  t.after(close);
  await page.evaluate(async () => {
    globalThis.lib = { ...(await import("/package/index.js")), ...(await import("/package/run.js")) };
    globalThis.runtime = await import("/ort/ort.wasm.min.mjs");
    globalThis.cases = await import("/support/run-cases.mjs");
  });
  return page;
}
