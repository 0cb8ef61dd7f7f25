import assert from "node:assert/strict";
import { test } from "node:test";
import { capped } from "./capped.mjs";
import { CASES } from "./hostile.mjs";

/** The aim is one second. The rest is room for a slow machine, and far below what quadratic work takes. */
const MAX_SECONDS = 2;

for (const name of Object.keys(CASES)) {
  test(`a small file costs little: ${name}`, async (t) => {
    const { result: slowest, error, grown } = await capped("hostile.mjs", name);
    assert.equal(error, undefined);
    t.diagnostic(`The slowest call took ${slowest.toFixed(2)} s, and the process grew by ${grown.toFixed()} MB.`);
    assert.ok(slowest < MAX_SECONDS && grown < 256);
  });
}
