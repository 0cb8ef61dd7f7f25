// Sets the benchmark up: packs the package, bundles the page around it, and serves both.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { ensureModel } from "../scripts/models.mjs";
import { pack } from "../scripts/pack.mjs";
import { ensurePython } from "../scripts/python.mjs";
import { serve } from "../scripts/serve.mjs";
import { root, run } from "../scripts/tools.mjs";
import { buildWasm } from "../scripts/wasm/build.mjs";

const folder = path.join(root, "build", "bench");

/**
 * @param {boolean} withScalar whether to build the scalar kernels too, which takes a minute
 * @param {string} [baseline]
 */
async function bundle(withScalar, baseline) {
  const { build } = await import("esbuild");
  run("npm", ["run", "--silent", "build"]);
  fs.mkdirSync(folder, { recursive: true });
  run("tar", ["-xzf", pack(folder)], { cwd: folder });
  const packed = path.join(folder, "package", "dist", "index.js");
  fs.cpSync(path.dirname(packed), path.join(folder, "scalar"), { recursive: true });
  if (withScalar)
    fs.copyFileSync(
      (await buildWasm({ features: "models", simd: false })).wasm,
      path.join(folder, "scalar", "onnx_tensors.wasm"),
    );
  const alias = { "onnx-tensors": packed, "onnx-tensors-scalar": path.join(folder, "scalar", "index.js") };
  const common = /** @type {const} */ ({
    absWorkingDir: root,
    bundle: true,
    format: "esm",
    outdir: folder,
    logLevel: "error",
  });
  await build({ ...common, entryPoints: ["bench/page/main.ts"], alias });
  const entries = {
    index: packed,
    tensor: path.join(path.dirname(packed), "tensor.js"),
    ...(baseline && { baseline }),
  };
  await build({ ...common, entryPoints: entries, outdir: path.join(folder, "minified"), minify: true });
  fs.writeFileSync(
    path.join(folder, "index.html"),
    '<input type="file" multiple><script type="module" src="main.js"></script>',
  );
  fs.writeFileSync(path.join(folder, "blank.html"), "<title>blank</title>");
}

export const kokoroFiles = async () => [await ensureModel("kokoro"), await ensureModel("kokoro-quantized")];

/** Settings that work around old builds of OpenBLAS would slow this one. */
export const NUMPY_ENV = { ...process.env, OPENBLAS_CORETYPE: undefined, OPENBLAS_L2_SIZE: undefined };

async function startNumpy() {
  const script = path.join(root, "bench", "numpy_peer.py");
  const child = spawn(await ensurePython(), [script, ...(await kokoroFiles())], {
    env: NUMPY_ENV,
    stdio: ["pipe", "pipe", "inherit"],
  });
  return { child, lines: createInterface({ input: child.stdout })[Symbol.asyncIterator]() };
}

/** @typedef {import("./page/timing.js").Row} Row */

/**
 * @param {string[]} suites
 * @param {string} [baseline] the main entry of an earlier version
 */
export async function stage(suites, baseline) {
  await bundle(
    suites.some((suite) => suite.endsWith("decoding")),
    baseline && path.resolve(baseline),
  );
  const results = new EventTarget();
  /** @type {ReturnType<typeof startNumpy> | undefined} */
  let numpy;
  const folders = { "/ort/": path.join(root, "node_modules", "onnxruntime-web", "dist"), "/": folder };
  const server = await serve(folders, {
    // Isolation gives the page precise timers.
    headers: { "cross-origin-opener-policy": "same-origin", "cross-origin-embedder-policy": "require-corp" },
    async before(request, response) {
      if (request.url === "/result") results.dispatchEvent(new CustomEvent("result", { detail: await json(request) }));
      if (!request.url?.startsWith("/numpy/")) return;
      const { child, lines } = await (numpy ??= startNumpy());
      child.stdin.write(`${request.url.slice("/numpy/".length)}\n`);
      response.end((await lines.next()).value);
    },
  });
  return {
    url: server.url,
    /** @returns {Promise<Row[]>} what the next page to finish has measured */
    async nextRows() {
      const [{ detail }] = await once(results, "result");
      if (detail.error) throw new Error(detail.error);
      return detail.rows;
    },
    async close() {
      server.close();
      (await numpy)?.child.stdin.end();
    },
  };
}
