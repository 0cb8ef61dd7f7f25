// Bundles the command with its libraries into dist/cli/. It imports the package as any program would.
import { build } from "esbuild";
import fs from "node:fs";
import path from "node:path";
import { writeLicences } from "./licences.mjs";
import { root } from "./tools.mjs";

const outdir = path.join(root, "dist", "cli");

fs.rmSync(outdir, { recursive: true, force: true });
const { metafile } = await build({
  absWorkingDir: root,
  entryPoints: ["cli/main.ts"],
  outdir,
  bundle: true,
  splitting: true,
  // Names stay, for stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  external: ["onnx-tensors"],
  platform: "node",
  target: "node20",
  format: "esm",
  // For the libraries that are CommonJS, and require Node's own modules.
  banner: {
    js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);',
  },
  metafile: true,
  logLevel: "warning",
});
writeLicences(metafile, outdir);
