// The licences of the npm packages in a bundle, which must travel with it.
import fs from "node:fs";
import path from "node:path";
import { root } from "./tools.mjs";

/**
 * Writes `licenses.txt` beside the bundle.
 * @param {import("esbuild").Metafile} metafile
 * @param {string} folder
 */
export function writeLicences({ inputs }, folder) {
  const packages = Object.keys(inputs).flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []);
  const notices = [...new Set(packages)].sort().map((place) => {
    const read = (/** @type {string} */ name) => fs.readFileSync(path.join(root, place, name), "utf8").trim();
    const { name, version, license } = JSON.parse(read("package.json"));
    const texts = fs.readdirSync(path.join(root, place)).filter((file) => /^licen[cs]e/i.test(file));
    return [`${name} ${version} (${license})`, ...texts.map(read)].join("\n\n");
  });
  fs.writeFileSync(path.join(folder, "licenses.txt"), `${notices.join(`\n\n${"-".repeat(80)}\n\n`)}\n`);
}
