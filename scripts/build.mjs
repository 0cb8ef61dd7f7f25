// Builds the library into `dist/`: ES module, the same for Node, CommonJS, two edge entries, their types and the raw wasm.
import fs from "node:fs";
import path from "node:path";
import { ensurePackages, root, run } from "./tools.mjs";
import { buildWasm } from "./wasm/build.mjs";
import { readingWasmFiles } from "./wasm/inline.mjs";

ensurePackages();
const { build } = await import("esbuild");
const { generateDtsBundle } = await import("dts-bundle-generator");

const dist = path.join(root, "dist");
const wasm = buildWasm(path.join(root, "build", "wasm"));
fs.mkdirSync(path.join(dist, "cjs"), { recursive: true });
fs.copyFileSync(wasm, path.join(dist, "onnx_tensors.wasm"));

const zipLicence = fs.readFileSync(path.join(root, "node_modules", "client-zip", "LICENSE.txt"), "utf8");
/** @type {import("esbuild").BuildOptions} */
const common = {
  absWorkingDir: root,
  entryPoints: ["js/index.ts"],
  bundle: true,
  target: "es2022",
  platform: "neutral",
  mainFields: ["main"],
};
const footer = { js: `/*! Includes client-zip.\n${zipLicence}*/` };
await build({ ...common, footer, format: "esm", outfile: "dist/index.js" });
await build({ ...common, footer, format: "esm", plugins: [readingWasmFiles], outfile: "dist/node/index.js" });
await build({ ...common, footer, format: "cjs", platform: "node", outfile: "dist/cjs/index.js" });
await build({ ...common, entryPoints: ["js/workerd.ts"], bundle: false, format: "esm", outfile: "dist/workerd.js" });
// Next.js's Edge runtime has workerd's restriction, and its own way to ask for a compiled module.
const workerd = fs.readFileSync(path.join(dist, "workerd.js"), "utf8");
fs.writeFileSync(path.join(dist, "edge-light.js"), workerd.replace('.wasm"', '.wasm?module"'));
fs.writeFileSync(path.join(dist, "cjs", "package.json"), '{ "type": "commonjs", "sideEffects": false }\n');

// The compiler drops what is marked internal, and the bundler then joins what is public.
const tsc = path.join(root, "node_modules", "typescript", "bin", "tsc");
run(process.execPath, [tsc, "--project", "js"]);
const [types = ""] = generateDtsBundle(
  [
    {
      filePath: path.join(root, "build", "types", "index.d.ts"),
      output: { noBanner: true, exportReferencedTypes: false },
    },
  ],
  {
    preferredConfigPath: path.join(root, "js", "tsconfig.json"),
  },
);
// A private name in a declaration would make the ES and CommonJS classes two incompatible types.
const portable = types.replace(/^\s*#private;\n/gm, "");
for (const file of ["index.d.ts", "cjs/index.d.ts"]) fs.writeFileSync(path.join(dist, file), portable);
