import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";
import { test } from "node:test";

const { resolve } = createRequire(import.meta.url);

test("the shipped module holds SIMD128 instructions, and no relaxed ones", () => {
  const command = [resolve("binaryen/bin/wasm-dis"), "--all-features", resolve("onnx-tensors/onnx_tensors.wasm")];
  const text = execFileSync(process.execPath, command, { encoding: "utf8", maxBuffer: Infinity });
  const instructions = new Set(text.match(/\b(v128|[if]\d+x\d+)\.\w+/g));
  for (const name of ["v128.load", "f32x4.mul", "f32x4.convert_i32x4_s", "i8x16.shuffle"])
    assert.ok(instructions.has(name), name);
  assert.deepEqual(
    [...instructions].filter((name) => name.includes("relaxed")),
    [],
  );
});
