// Runs programs, and installs the ones that the build needs. It imports nothing from npm, because
// it is what installs those packages.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("..", import.meta.url));
export const WASM_TARGET = "wasm32-unknown-unknown";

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

/** Installs the npm packages if they are missing or older than the lock file. */
export function ensurePackages() {
  const age = (/** @type {string} */ file) =>
    fs.statSync(path.join(root, file), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  // npm writes the lock file a moment after its own record of what is installed.
  if (age("node_modules/.package-lock.json") + 5000 < age("package-lock.json")) {
    run("npm", ["ci", "--ignore-scripts", "--include=dev"]);
  }
}

/**
 * Installs the wasm target and wasm-bindgen if need be.
 * @returns {NodeJS.ProcessEnv} an environment that has them
 */
export function ensureRust() {
  const library = output("rustc", ["--print", "target-libdir", "--target", WASM_TARGET]);
  if (library === undefined) throw new Error("Rust is missing. Install it with rustup (https://rustup.rs).");
  if (!fs.existsSync(library)) run("rustup", ["target", "add", WASM_TARGET]);

  // The command's version must equal the crate's.
  const lock = fs.readFileSync(path.join(root, "Cargo.lock"), "utf8");
  const version = /name = "wasm-bindgen"\s+version = "(.+)"/.exec(lock)?.[1] ?? "";
  const home = path.join(root, ".cache", "tools", `wasm-bindgen-${version}`);
  const env = { ...process.env, PATH: path.join(home, "bin") + path.delimiter + process.env.PATH };
  if (output("wasm-bindgen", ["--version"], { env }) !== `wasm-bindgen ${version}`) {
    // Its own lock file names a dependency that is no longer published, hence no --locked. A light
    // optimization builds in half the time and is fast enough.
    run("cargo", ["install", "wasm-bindgen-cli", "--version", version, "--root", home, "--force"], {
      env: { ...env, CARGO_PROFILE_RELEASE_OPT_LEVEL: "1" },
    });
  }
  return env;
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
