// Fails if a module of the crate names one that is not below it, or reaches into the folder of a format.
import fs from "node:fs";
import path from "node:path";
import { root } from "./tools.mjs";

/** Lowest first. Those in one group are peers, and do not know each other. */
const LAYERS = [
  ["base"],
  ["kernels", "native"],
  ["decode"],
  ["array"],
  ["catalog"],
  ["analysis"],
  ["formats"],
  ["load"],
  ["compare", "validate", "write"],
  ["run"],
  ["model"],
  ["bindings"],
];

const levelOf = (/** @type {string} */ name) => LAYERS.findIndex((peers) => peers.includes(name));
/** Without strings and comments. */
const bare = (/** @type {string} */ code) => code.replace(/"(?:\\.|[^"\\\n])*"|\/\/.*/g, "");

/**
 * The first segment of each path from the crate's root, such as `a` and `c` in `crate::{a::b, c}`.
 * @param {string} code
 * @param {number} depth how many times `super::` leads to the root
 */
function* namedModules(code, depth) {
  for (const match of bare(code).matchAll(new RegExp(`\\b(?:crate::|(?:super::){${depth}})(\\w+|\\{[^;]*)`, "g"))) {
    let list = match[1]?.replace(/^\{/, "") ?? "";
    while (/\{[^{}]*\}/.test(list)) list = list.replace(/\{[^{}]*\}/g, "");
    for (const item of list.split(",")) yield* /\w+/.exec(item) ?? [];
  }
}

const source = path.join(root, "src");
const formats = fs.readdirSync(path.join(source, "formats")).filter((name) => !name.endsWith(".rs"));

/**
 * The formats whose folders a file names but may not: all but its own, unless it is the table of formats.
 * @param {string} code
 * @param {string[]} segments of the file's path
 */
function foreignFormats(code, [layer, folder]) {
  if (layer === "formats" && folder === "mod") return [];
  // Only ONNX is written and run.
  const own = layer === "write" || layer === "run" ? "onnx" : layer === "formats" ? folder : undefined;
  return formats.filter((name) => name !== own && new RegExp(`(::|[{,]\\s*)${name}(::|[,;}]| as )`).test(bare(code)));
}

for (const file of fs.readdirSync(source, { recursive: true, encoding: "utf8" })) {
  if (!file.endsWith(".rs") || file === "lib.rs") continue;
  const segments = file.slice(0, -".rs".length).split(path.sep);
  const [own = ""] = segments;
  // In a test module, `super` is the file itself.
  const code = fs.readFileSync(path.join(source, file), "utf8").replaceAll("use super::*;", "");
  const others = new Set(namedModules(code, segments.filter((segment) => segment !== "mod").length));
  const faults = [...others].filter((other) => other !== own && levelOf(other) >= levelOf(own));
  const foreign = foreignFormats(code, segments);
  if (levelOf(own) < 0) console.error(`src/${file} is in no layer of scripts/check-rust-layers.mjs.`);
  else if (faults.length > 0) console.error(`src/${file} uses ${faults.join(" and ")}, which is not below ${own}.`);
  else if (foreign.length > 0) console.error(`src/${file} imports from the format ${foreign.join(" and ")}.`);
  else continue;
  process.exitCode = 1;
}

/**
 * The files of its own folder that a file imports from. `mod` stands for what the folder itself declares.
 * @param {string} folder
 * @param {string} name
 */
function siblingsOf(folder, name) {
  const code = bare(fs.readFileSync(path.join(folder, `${name}.rs`), "utf8")).replaceAll("use super::*;", "");
  const named = [...code.matchAll(/\bsuper::(?:(\w+)|\{([^;]*))/g)].flatMap(
    ([, one, list]) => one ?? list?.match(/\w+/g) ?? [],
  );
  return named.map((other) => (fs.existsSync(path.join(folder, `${other}.rs`)) ? other : "mod"));
}

/**
 * @param {string} folder
 * @param {string[]} trail each file imports from the next
 * @returns {string[] | undefined}
 */
function circleFrom(folder, trail) {
  for (const next of new Set(siblingsOf(folder, trail.at(-1) ?? ""))) {
    const circle = next === "mod" || trail.includes(next) ? [...trail, next] : circleFrom(folder, [...trail, next]);
    if (circle) return circle;
  }
  return undefined;
}

// The rules of quantization are many and alike, and slide into importing each other unless this is checked.
const rules = path.join(source, "formats", "onnx", "quant");
const names = fs.readdirSync(rules).map((file) => path.parse(file).name);
const circle = names
  .filter((name) => name !== "mod")
  .map((name) => circleFrom(rules, [name]))
  .find(Boolean);
if (circle) {
  console.error(`In src/formats/onnx/quant, these import in a circle: ${circle.join(" → ")}.`);
  process.exitCode = 1;
}
