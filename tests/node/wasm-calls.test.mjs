// How often the facade crosses into WebAssembly. It must see the instance being made, hence a file of its own.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Tensor } from "onnx-tensors";

test("iterating a decoder does not call into wasm for each value", (t) => {
  let calls = 0;
  const counting = (exported) =>
    typeof exported === "function" ? (...args) => (calls++, exported(...args)) : exported;
  const Real = WebAssembly.Instance;
  t.mock.method(WebAssembly, "Instance", function (...args) {
    const entries = Object.entries(new Real(...args).exports);
    return { exports: Object.fromEntries(entries.map(([name, exported]) => [name, counting(exported)])) };
  });
  const values = [...Tensor.from(new Int8Array(100_000), [100_000]).decoder({ scale: 2 })];
  assert.equal(values.length, 100_000);
  assert.ok(calls > 0 && calls < 2000, `${calls} calls`);
});
