// Running models with onnxruntime-web in Chromium.
/* global cases, lib, runtime */
import assert from "node:assert/strict";
import { test } from "node:test";
import { fixture } from "../support/fixtures.mjs";
import { EXPECTED_FINDINGS } from "../support/run-cases.mjs";
import { openRunPage } from "../support/runtimes.mjs";

for (const proxy of [false, true]) {
  test(`activations equal Python's and faults are traced, ${proxy ? "in the runtime's worker" : "in the page"}`, async (t) => {
    const page = await openRunPage(t);
    await page.evaluate((proxy) => (runtime.env.wasm.proxy = proxy), proxy);
    const found = await page.evaluate((recorded) => cases.findings(lib, runtime, recorded), fixture("runs"));
    assert.deepEqual(found, EXPECTED_FINDINGS);
  });
}
