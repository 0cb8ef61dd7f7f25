// Where cargo builds the fuzzers. Clippy checks them there too, so that their build scripts and macros compile once.
import path from "node:path";
import { output, root } from "./tools.mjs";

// With a target named, the fuzzers' flags stay away from build scripts and macros.
const host = output("rustc", ["--print", "host-tuple"]) ?? "";
const folder = "target/fuzz";

export const FUZZ_CARGO_OPTIONS = ["--manifest-path", "fuzz/Cargo.toml", "--target", host, "--target-dir", folder];

export const fuzzerPath = (/** @type {string} */ target) => path.join(root, folder, host, "debug", target);
