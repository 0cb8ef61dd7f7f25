// Bundles the viewer into site/: static files that work from any path. The package must be built first.
import { build } from "esbuild";
import fs from "node:fs";
import path from "node:path";
import { writeLicences } from "./licences.mjs";
import { SAMPLE_MODELS } from "../demo/models.mjs";
import { packageFolder, root } from "./tools.mjs";

/** The two builds that www/worker/runtime.ts imports, and what those load. */
const RUNTIME_FILES = /^ort(\.(wasm|webgpu)\.min|-wasm-simd-threaded(\.asyncify)?)\.(mjs|wasm)$/;

const site = path.join(root, "site");

fs.rmSync(site, { recursive: true, force: true });
/** @satisfies {import("esbuild").BuildOptions} */
const options = {
  absWorkingDir: root,
  loader: { ".html": "copy", ".svg": "copy" },
  outdir: site,
  bundle: true,
  minify: true,
  format: "esm",
  // The oldest releases that have WebAssembly SIMD, module workers and the CSS in use.
  target: ["chrome108", "firefox121", "safari16.4"],
  metafile: true,
  logLevel: "warning",
  // esbuild wrote those imports itself, when it split the package into chunks.
  logOverride: { "ignored-bare-import": "silent" },
};
// Built together, they would share a chunk, and the page would load the whole package before it starts the worker.
const page = await build({
  ...options,
  entryPoints: { page: "www/page.tsx", style: "www/styles/style.css", index: "www/index.html", icon: "www/icon.svg" },
});
/** @type {import("esbuild").Plugin} The tarball has these files once, and `view` serves them from there. */
const keepInlined = {
  name: "inlined",
  setup: ({ onResolve }) =>
    onResolve({ filter: /^\.\/inlined\// }, ({ path: file }) => {
      fs.cpSync(path.join(root, "dist", file), path.join(site, file));
      return { path: file, external: true, sideEffects: false };
    }),
};
// The writer, the runner and the tokenizer are loaded when they are first used.
const worker = await build({
  ...options,
  entryPoints: { worker: "www/worker/main.ts" },
  splitting: true,
  plugins: [keepInlined],
});
writeLicences({ inputs: { ...page.metafile.inputs, ...worker.metafile.inputs }, outputs: {} }, site);

// The tarball leaves these out too, and `view` makes them.
fs.mkdirSync(path.join(site, "samples"));
for (const [name, make] of Object.entries(SAMPLE_MODELS)) fs.writeFileSync(path.join(site, "samples", name), make());

// For the Run tab. The tarball leaves it out, and `view` serves the user's own copy.
const runtime = path.join(packageFolder("onnxruntime-web") ?? "", "dist");
fs.mkdirSync(path.join(site, "runtime"));
for (const name of fs.readdirSync(runtime).filter((name) => RUNTIME_FILES.test(name)))
  fs.copyFileSync(path.join(runtime, name), path.join(site, "runtime", name));
