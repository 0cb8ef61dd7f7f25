// Bundles the viewer into site/: static files that work from any path. The package must be built first.
import { build } from "esbuild";
import fs from "node:fs";
import path from "node:path";
import { writeLicences } from "./licences.mjs";
import { sampleModels } from "./site-samples.mjs";
import { root } from "./tools.mjs";

const site = path.join(root, "site");

fs.rmSync(site, { recursive: true, force: true });
const { metafile } = await build({
  absWorkingDir: root,
  entryPoints: {
    page: "www/page.tsx",
    worker: "www/worker/main.ts",
    style: "www/styles/style.css",
    index: "www/index.html",
    icon: "www/icon.svg",
  },
  loader: { ".html": "copy", ".svg": "copy" },
  outdir: site,
  bundle: true,
  // The writer is loaded when it is first used.
  splitting: true,
  minify: true,
  format: "esm",
  // The oldest releases that have WebAssembly SIMD, module workers and the CSS in use.
  target: ["chrome108", "firefox121", "safari16.4"],
  metafile: true,
  logLevel: "warning",
});
writeLicences(metafile, site);

fs.mkdirSync(path.join(site, "samples"));
for (const [name, bytes] of Object.entries(sampleModels())) fs.writeFileSync(path.join(site, "samples", name), bytes);
