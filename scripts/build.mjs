// Builds the library's code into `dist/`: each entry for each kind of host, the chunks that they share, and the raw wasm.
import fs from "node:fs";
import path from "node:path";
import { ENTRIES, MODULES } from "./entries.mjs";
import { ensurePackages, root, write } from "./tools.mjs";
import { buildWasm, isQuick } from "./wasm/build.mjs";

ensurePackages();
const { build, transform } = await import("esbuild");

const dist = path.join(root, "dist");
// The command and the types are built later, and stay meanwhile.
for (const name of fs.existsSync(dist) ? fs.readdirSync(dist, { recursive: true, encoding: "utf8" }) : [])
  if (/^(?!cli).*\.(js|wasm)$/.test(name)) fs.rmSync(path.join(dist, name));

/**
 * Writes an ES module, and for the default host its CommonJS twin. esbuild splits only ES modules, so each file is
 * converted by itself.
 * @param {string} file a path in `dist/`
 * @param {string} text
 */
async function emit(file, text) {
  write(path.join(dist, file), text);
  if ([".", "chunks", "inlined"].includes(path.dirname(file)))
    write(path.join(dist, "cjs", file), (await transform(text, { format: "cjs", platform: "node" })).code);
}

const modules = await Promise.all(
  MODULES.map(async ({ file, features }) => {
    // A quick build compiles only the largest module, which can stand in for the others.
    const { folder, wasm } = await buildWasm({ features: isQuick ? (MODULES.at(-1)?.features ?? "") : features });
    write(path.join(dist, file), fs.readFileSync(wasm));
    const inlined = `inlined/${path.basename(file, ".wasm")}.js`;
    await emit(inlined, fs.readFileSync(path.join(folder, "inlined.js"), "utf8"));
    return { file, folder, inlined };
  }),
);

// The largest module's glue serves all, as long as the others' is the same with lines left out.
for (const name of ["core.js", "core.d.ts"]) {
  const texts = modules.map(({ folder }) => fs.readFileSync(path.join(folder, name), "utf8").split("\n"));
  const glue = texts.at(-1) ?? [];
  for (const lines of texts) {
    let next = 0;
    if (!lines.every((line) => (next = glue.indexOf(line, next) + 1) > 0))
      throw new Error(`The modules disagree in their ${name}.`);
  }
  write(path.join(root, "build", "wasm", name), glue.join("\n"));
}

/** @typedef {(typeof modules)[number]} Module */

const importing = (/** @type {string} */ inlined) =>
  `import { inlined } from "${inlined}"; import { readShipped, unpackInlined } from "./js/base/wasm-bytes.ts";`;

/**
 * For each folder of `dist/`, the code that defines `load`, which gives a module or its bytes.
 * @type {Record<string, (module: Module) => string>}
 */
const HOSTS = {
  ".": ({ inlined }) => `${importing(`./${inlined}`)} const load = () => unpackInlined(inlined);`,
  node: ({ inlined, file }) => `${importing(`../${inlined}`)}
    const load = () => readShipped("../${file}", import.meta.url, inlined.byteLength) ?? unpackInlined(inlined);`,
  // Cloudflare's workerd and Next.js's Edge runtime compile WebAssembly only from an import.
  workerd: ({ file }) => `import module from "../${file}"; const load = () => module;`,
  "edge-light": ({ file }) => `import module from "../${file}?module"; const load = () => module;`,
};

/** A program that uses nothing else is bundled without a module. */
const NEED_NO_MODULE = ["TensorError", "useWasmModule"];

/** @satisfies {import("esbuild").BuildOptions} */
const options = {
  absWorkingDir: root,
  bundle: true,
  format: "esm",
  target: "es2022",
  platform: "neutral",
  mainFields: ["main"],
  outdir: dist,
  write: false,
};

/**
 * Each export offers the entry's module to the engine. Marked as pure, the offer goes if the export is not used.
 * @param {string} source
 * @param {number} level
 */
async function exportsOf(source, level) {
  const { metafile } = await build({ ...options, entryPoints: [source], metafile: true });
  const lines = Object.values(metafile.outputs)[0]?.exports.map((name) =>
    NEED_NO_MODULE.includes(name)
      ? `export { ${name} } from "./${source}";`
      : `export const ${name} = /* @__PURE__ */ offering(source, entry.${name});`,
  );
  return `import * as entry from "./${source}"; import { offering } from "./js/engine/engine.ts";
    const source = { level: ${level}, file: "${MODULES[level]?.file}", load };\n${lines?.join("\n")}`;
}

/** @type {Map<string, string>} by the path in `dist/`, without its extension */
const entryCode = new Map();
for (const { name, source, level } of ENTRIES) {
  const exports = await exportsOf(source, level);
  for (const [folder, defineLoad] of Object.entries(HOSTS))
    entryCode.set(path.posix.join(folder, name), defineLoad(/** @type {Module} */ (modules[level])) + exports);
}

/** @type {import("esbuild").Plugin} */
const entries = {
  name: "entries",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^entry:/ }, (request) => ({ path: request.path.slice("entry:".length), namespace: "entry" }));
    onResolve({ filter: /\.wasm(\?module)?$|\/inlined\// }, () => ({ external: true }));
    onLoad({ filter: /./, namespace: "entry" }, ({ path }) => ({ contents: entryCode.get(path), resolveDir: root }));
  },
};

const { outputFiles } = await build({
  ...options,
  entryPoints: [...entryCode.keys()].map((name) => ({ in: `entry:${name}`, out: name })),
  splitting: true,
  chunkNames: "chunks/[hash]",
  plugins: [entries],
});
for (const { path: place, text } of outputFiles) await emit(path.relative(dist, place), text);
write(path.join(dist, "cjs", "package.json"), '{ "type": "commonjs", "sideEffects": false }\n');
