// Faults of the package itself. The test must see each instance being made, hence a file of its own.
import assert from "node:assert/strict";
import { test } from "node:test";
import { compareModels, openModel } from "onnx-tensors";
import { rejectsCode, sameValues } from "../support/assertions.mjs";
import { floats, model } from "../support/onnx.mjs";

test("a panic or a trap is INTERNAL, fails a call on a whole model, and ends the use of its instance", async (t) => {
  let fault;
  let callsAfterFault = 0;
  const Real = WebAssembly.Instance;
  t.mock.method(WebAssembly, "Instance", function (...args) {
    const { exports } = new Real(...args);
    let hasFailed = false;
    const watched =
      (name) =>
      (...given) => {
        callsAfterFault += Number(hasFailed);
        if (name !== "resume" || !fault) return exports[name](...given);
        hasFailed = true;
        throw fault;
      };
    return { exports: { ...exports, start: watched("start"), resume: watched("resume"), cancel: watched("cancel") } };
  });
  const opened = await openModel(model({ tensors: [floats("w", [2], [1, 2])] }));
  for (const thrown of [
    new Error("panicked at src/lib.rs"),
    new WebAssembly.RuntimeError("memory access out of bounds"),
  ]) {
    for (const call of [() => opened.validate(), () => compareModels(opened, opened), () => opened.stats("w")]) {
      fault = thrown;
      await rejectsCode(call(), "INTERNAL", { cause: thrown });
      fault = undefined;
      sameValues(await opened.readFloat32("w"), [1, 2]);
    }
  }
  assert.equal(callsAfterFault, 0);
});
