// Packs what has been built, as `npm pack` does for a release.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { output, root } from "./tools.mjs";

/**
 * It packs a copy without scripts, because npm 10 runs `prepare` even with --ignore-scripts, which builds all anew.
 * @param {string} destination a folder
 * @returns {string} the tarball's path
 */
export function pack(destination) {
  const manifest = JSON.parse(fs.readFileSync(path.join(root, "package.json"), "utf8"));
  const copy = fs.mkdtempSync(path.join(os.tmpdir(), "onnx-tensors-pack-"));
  try {
    const listed = (/** @type {string} */ name) =>
      manifest.files.some((/** @type {string} */ pattern) => name.startsWith(pattern.replace("*", "")));
    for (const name of ["README.md", ...fs.readdirSync(root).filter(listed)])
      fs.cpSync(path.join(root, name), path.join(copy, name), { recursive: true });
    fs.writeFileSync(path.join(copy, "package.json"), JSON.stringify({ ...manifest, scripts: undefined }));
    const name = output("npm", ["pack", "--silent", "--pack-destination", destination], { cwd: copy });
    if (!name) throw new Error("npm pack failed.");
    return path.join(destination, name);
  } finally {
    fs.rmSync(copy, { recursive: true });
  }
}
