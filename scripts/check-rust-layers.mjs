// Fails if a module of the crate names one that is not below it.
import fs from "node:fs";
import path from "node:path";
import { root } from "./tools.mjs";

/** Lowest first. Those in one group are peers, and do not know each other. */
const LAYERS = [
  ["base"],
  ["kernels"],
  ["decode"],
  ["array"],
  ["catalog"],
  ["analysis"],
  ["formats"],
  ["load"],
  ["compare", "validate", "write", "native"],
  ["model"],
  ["bindings"],
];

const levelOf = (/** @type {string} */ name) => LAYERS.findIndex((peers) => peers.includes(name));

/**
 * The first segment of each path from the crate's root, such as `a` and `c` in `crate::{a::b, c}`.
 * @param {string} code
 * @param {number} depth how many times `super::` leads to the root
 */
function* namedModules(code, depth) {
  const bare = code.replace(/"(?:\\.|[^"\\\n])*"|\/\/.*/g, "");
  for (const match of bare.matchAll(new RegExp(`\\b(?:crate::|(?:super::){${depth}})(\\w+|\\{[^;]*)`, "g"))) {
    let list = match[1]?.replace(/^\{/, "") ?? "";
    while (/\{[^{}]*\}/.test(list)) list = list.replace(/\{[^{}]*\}/g, "");
    for (const item of list.split(",")) yield* /\w+/.exec(item) ?? [];
  }
}

const source = path.join(root, "src");
for (const file of fs.readdirSync(source, { recursive: true, encoding: "utf8" })) {
  if (!file.endsWith(".rs") || file === "lib.rs") continue;
  const segments = file.slice(0, -".rs".length).split(path.sep);
  const [own = ""] = segments;
  // In a test module, `super` is the file itself.
  const code = fs.readFileSync(path.join(source, file), "utf8").replaceAll("use super::*;", "");
  const others = new Set(namedModules(code, segments.filter((segment) => segment !== "mod").length));
  const faults = [...others].filter((other) => other !== own && levelOf(other) >= levelOf(own));
  if (levelOf(own) < 0) console.error(`src/${file} is in no layer of scripts/check-rust-layers.mjs.`);
  else if (faults.length > 0) console.error(`src/${file} uses ${faults.join(" and ")}, which is not below ${own}.`);
  else continue;
  process.exitCode = 1;
}
