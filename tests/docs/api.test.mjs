// docs/api.md is both the reference and the snapshot of the public types.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import * as api from "onnx-tensors";
import { apiReference, publicExports, referenceFile } from "../../scripts/api-reference.mjs";

test("the public types are those of the snapshot", async () => {
  const advice = "The public API has changed. If that is meant, and breaks no program, run `npm run docs`.";
  assert.equal(await apiReference(), fs.readFileSync(referenceFile, "utf8"), advice);
});

test("every export has a doc comment", () => {
  assert.ok(publicExports().length > 30);
  assert.deepEqual(
    publicExports().filter(({ prose }) => prose === ""),
    [],
  );
});

test("the module exports exactly the functions and classes that the types declare", () => {
  const declared = publicExports().filter(({ kind }) => kind !== "Types");
  assert.deepEqual(Object.keys(api).sort(), [...new Set(declared.map(({ name }) => name))].sort());
});
