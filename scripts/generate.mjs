// Writes generated.ts, in js/engine/, js/write/ and js/run/, from the Rust types. The tests that it runs otherwise check them.
import { run } from "./tools.mjs";

run("cargo", ["test", "--features", "run", "--lib", "generated_typescript"], {
  env: { ...process.env, GENERATE: "1" },
});
