// Writes js/engine/generated.ts from the Rust types. The test that it runs otherwise checks that file.
import { run } from "./tools.mjs";

run("cargo", ["test", "--lib", "generated_typescript"], { env: { ...process.env, GENERATE: "1" } });
