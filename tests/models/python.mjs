import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { ensurePython } from "../../scripts/python.mjs";

/** Runs a script of this folder, and gives the JSON that it prints last. */
export function python(script, ...args) {
  const options = { cwd: import.meta.dirname, encoding: "utf8", maxBuffer: Infinity, stdio: "pipe" };
  return JSON.parse(
    execFileSync(ensurePython(), [script, ...args], options)
      .trim()
      .split("\n")
      .at(-1),
  );
}

export const digest = (array) => createHash("sha256").update(array).digest("hex");
