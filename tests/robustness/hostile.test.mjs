// bench/worst-cases.mjs has the times of these files.
import assert from "node:assert/strict";
import { test } from "node:test";
import { capped } from "./capped.mjs";
import { CASES } from "./hostile.mjs";

for (const name of Object.keys(CASES)) {
  test(`a small file costs little memory: ${name}`, async () => {
    const { error, grown } = await capped("hostile.mjs", name);
    assert.equal(error, undefined);
    assert.ok(grown < 256, `The process grew by ${grown} MB.`);
  });
}
