// Writes generated.ts, in js/engine/ and js/write/, from the Rust types. The tests that it runs otherwise check them.
import { run } from "./tools.mjs";

run("cargo", ["test", "--features", "write", "--lib", "generated_typescript"], {
  env: { ...process.env, GENERATE: "1" },
});
