// onnxruntime-node, for tests and the benchmark. It is installed on first use.
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { root, run } from "./tools.mjs";

const project = path.join(root, "tests", "native");

/** @returns {string} the package's folder */
export function ensureNativeRuntime() {
  const folder = path.join(project, "node_modules", "onnxruntime-node");
  if (!fs.existsSync(folder)) run("npm", ["ci", "--ignore-scripts", "--include=dev"], { cwd: project });
  return folder;
}

export const nativeRuntime = () => createRequire(import.meta.url)(ensureNativeRuntime());
