import assert from "node:assert/strict";
import { test } from "node:test";
import { capped } from "./capped.mjs";

const PAIR = [1, 2];

async function resultOf(name, options) {
  const { result, error } = await capped("engine-cases.mjs", name, options);
  assert.equal(error, undefined);
  return result;
}

function assertRefused(outcomes, code, message) {
  assert.equal(outcomes.length, 2);
  for (const outcome of outcomes) {
    assert.deepEqual([outcome.name, outcome.code], ["TensorError", code]);
    assert.match(outcome.message, message);
  }
}

test("after WebAssembly runs out of memory, new calls, open models and a read under way still work", async () => {
  const { traps, after, underWay } = await resultOf("out of memory", { megabytes: 32 });
  assertRefused(traps, "TOO_LARGE", /lack of memory/);
  assert.deepEqual(
    traps.map(({ cause }) => cause),
    ["RuntimeError", "RuntimeError"],
  );
  assert.deepEqual(after, [PAIR, PAIR, PAIR]);
  assert.equal(underWay, 3);
});

test("10,000 cycles of open, read and close leak neither memory nor file handles", async () => {
  const [before, after] = await resultOf("cycles", { flags: ["--expose-gc"] });
  assert.equal(before.wasm.length, 1);
  assert.deepEqual([after.wasm, after.handles], [before.wasm, before.handles]);
  assert.ok(after.bytes - before.bytes < 1e6, `The heap grew by ${after.bytes - before.bytes} bytes.`);
});

test("a host without WebAssembly is told so", async () => {
  assertRefused(await resultOf("as it is", { flags: ["--jitless"] }), "UNSUPPORTED", /no WebAssembly/);
});

test("a host without SIMD128 is told so", async () => {
  assertRefused(await resultOf("no SIMD"), "UNSUPPORTED", /lacks WebAssembly SIMD128/);
});

test("a host without TextEncoder is told so", async () => {
  assertRefused(await resultOf("no TextEncoder"), "UNSUPPORTED", /no TextEncoder/);
});

test("a host that forbids compiling is told so, and works with useWasmModule", async () => {
  const [refused, withModule] = await resultOf("no compiling");
  assertRefused(refused, "UNSUPPORTED", /forbids compiling.*useWasmModule/);
  assert.deepEqual(withModule, [PAIR, PAIR]);
});

test("useWasmModule takes a module of another realm, as Next.js's Edge runtime gives", async () => {
  assert.deepEqual(await resultOf("another realm"), [PAIR, PAIR]);
});

test("calls work where MessageChannel throws, as in Next.js's Edge runtime", async () => {
  assert.deepEqual(await resultOf("no MessageChannel"), [PAIR, PAIR]);
});
