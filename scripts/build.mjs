// Builds the library into `dist/`: ES module, the same for Node, CommonJS, two edge entries, their types and the raw wasm.
// `onnx-tensors/write` has each of these too.
import fs from "node:fs";
import path from "node:path";
import { ensurePackages, root, run } from "./tools.mjs";
import { buildWasm } from "./wasm/build.mjs";
import { readingWasmFiles } from "./wasm/inline.mjs";

ensurePackages();
const { build } = await import("esbuild");
const { generateDtsBundle } = await import("dts-bundle-generator");

const dist = path.join(root, "dist");
fs.mkdirSync(path.join(dist, "cjs"), { recursive: true });
for (const wasm of [
  buildWasm(path.join(root, "build", "wasm")),
  buildWasm(path.join(root, "build", "wasm-write"), { feature: "write" }),
])
  fs.copyFileSync(wasm, path.join(dist, path.basename(wasm)));

/**
 * Has the writer import the main bundle, instead of holding a second copy of its classes and its state.
 * @type {import("esbuild").Plugin}
 */
const sharingMainBundle = {
  name: "sharing-main-bundle",
  setup: (build) =>
    build.onResolve({ filter: /^\.\.\/\w/ }, (request) => {
      if (request.path === "../model/model.js") return { path: "./index.js", external: true };
      if (/^\.\.\/engine\/(read|write)\.js$/.test(request.path)) return undefined;
      return { errors: [{ text: "The writer must get this through js/model/shared.ts." }] };
    }),
};

const zipLicence = fs.readFileSync(path.join(root, "node_modules", "client-zip", "LICENSE.txt"), "utf8");
/** @type {import("esbuild").BuildOptions} */
const common = {
  absWorkingDir: root,
  bundle: true,
  target: "es2022",
  platform: "neutral",
  mainFields: ["main"],
};
const footer = { js: `/*! Includes client-zip.\n${zipLicence}*/` };
/** @type {import("esbuild").BuildOptions[]} */
const entries = [
  { entryPoints: { index: "js/index.ts" }, footer },
  { entryPoints: { write: "js/write/index.ts" }, plugins: [sharingMainBundle] },
];
for (const entry of entries) {
  const plugins = [...(entry.plugins ?? []), readingWasmFiles];
  await build({ ...common, ...entry, format: "esm", outdir: "dist" });
  await build({ ...common, ...entry, format: "esm", plugins, outdir: "dist/node" });
  await build({ ...common, ...entry, format: "cjs", platform: "node", outdir: "dist/cjs" });
}
for (const suffix of ["", "-write"]) {
  const options = { entryPoints: [`js/workerd${suffix}.ts`], bundle: false, write: false };
  const { outputFiles = [] } = await build({ ...common, ...options, format: "esm" });
  const workerd = (outputFiles[0]?.text ?? "").replaceAll("./write/index.js", "./write.js");
  fs.writeFileSync(path.join(dist, `workerd${suffix}.js`), workerd);
  // Next.js's Edge runtime has workerd's restriction, and its own way to ask for a compiled module.
  const edgeLight = workerd.replace('.wasm"', '.wasm?module"').replace("./workerd.js", "./edge-light.js");
  fs.writeFileSync(path.join(dist, `edge-light${suffix}.js`), edgeLight);
}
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

// The bundler would declare the main entry's classes again.
const writeTypes = [
  'import type { Model, TaskOptions, Tensor, TensorInfo } from "./index.js";\n',
  ...["types", "rewrite"].map((name) =>
    fs.readFileSync(path.join(root, "build", "types", "write", `${name}.d.ts`), "utf8").replace(/^import .*\n/gm, ""),
  ),
];
for (const file of ["write.d.ts", "cjs/write.d.ts"]) fs.writeFileSync(path.join(dist, file), writeTypes.join(""));
