// Runs programs, and installs the ones that the build needs. It imports nothing from npm, because
// it is what installs those packages.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("..", import.meta.url));

/** @typedef {import("node:child_process").SpawnSyncOptions} Options */

/**
 * @param {string} command
 * @param {string[]} args
 * @param {Options} options
 */
function spawn(command, args, options) {
  // On Windows npm is a batch file, which only a shell can start.
  const shell = process.platform === "win32" && command === "npm";
  return spawnSync(command, args, { cwd: root, shell, maxBuffer: Infinity, ...options });
}

/**
 * Runs a program to its end, and throws if it fails. What it prints goes to standard error, which
 * keeps the output of `npm pack --json` clean.
 * @param {string} command
 * @param {string[]} args
 * @param {Options} [options]
 */
export function run(command, args, options = {}) {
  const { status, error } = spawn(command, args, { stdio: ["ignore", 2, 2], ...options });
  if (status !== 0) throw new Error(`Failed: ${command} ${args.join(" ")}`, { cause: error });
}

/**
 * What a program prints, or undefined if it is missing or fails.
 * @param {string} command
 * @param {string[]} args
 * @param {Options} [options]
 */
export function output(command, args, options = {}) {
  const { status, stdout } = spawn(command, args, options);
  return status === 0 ? String(stdout).trim() : undefined;
}

/**
 * Writes a file, and makes its folder if need be.
 * @param {string} file
 * @param {string | Uint8Array} content
 */
export function write(file, content) {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, content);
}

const readJson = (/** @type {string} */ file) => JSON.parse(fs.readFileSync(file, "utf8"));

/**
 * The folder of an installed package, wherever Node would find it.
 * @param {string} name
 */
export function packageFolder(name) {
  const folders = createRequire(import.meta.url).resolve.paths(name) ?? [];
  return folders.map((folder) => path.join(folder, name)).find((folder) => fs.existsSync(folder));
}

/** Installs the npm packages, unless each that we name is there at its locked version. */
export function ensurePackages() {
  const { packages } = readJson(path.join(root, "package-lock.json"));
  const isInstalled = (/** @type {string} */ name) => {
    const folder = packageFolder(name);
    return folder && readJson(path.join(folder, "package.json")).version === packages[`node_modules/${name}`].version;
  };
  if (!Object.keys(packages[""].devDependencies).every(isInstalled)) {
    run("npm", ["ci", "--ignore-scripts", "--include=dev"]);
  }
}

/**
 * Installs Debian packages where that is allowed: as root, or with a sudo that needs no password.
 * @param {string[]} packages
 * @returns {boolean} whether they were installed
 */
export function installDebianPackages(packages) {
  const prefix = process.getuid?.() === 0 ? ["env"] : ["sudo", "-n", "env"];
  const apt = (/** @type {string[]} */ args) => {
    const [command = "", ...rest] = [...prefix, "DEBIAN_FRONTEND=noninteractive", "apt-get", ...args];
    return spawn(command, rest, { stdio: ["ignore", 2, 2] }).status === 0;
  };
  return apt(["update"]) && apt(["install", "-y", "--no-install-recommends", ...packages]);
}

/**
 * The full path of the first of these programs that exists: on the PATH, or where its name says.
 * @param {string[]} names
 */
export function findProgram(names) {
  const folders = (process.env.PATH ?? "").split(path.delimiter);
  const places = names.flatMap((name) =>
    path.isAbsolute(name) ? [name] : folders.map((folder) => path.join(folder, name)),
  );
  return places.find((place) => fs.existsSync(place));
}
