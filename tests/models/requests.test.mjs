// What opening a real model by URL costs.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { openModel } from "onnx-tensors";
import { ensureModel } from "../../scripts/models.mjs";
import { serve } from "../../scripts/serve.mjs";
import { rangeOf } from "../support/server.mjs";

async function openByUrl(file, delayMs) {
  const { size } = fs.statSync(file);
  let [requests, bytes] = [0, 0];
  const before = async (request) => {
    const [start, end] = rangeOf(request, size) ?? [0, size];
    [requests, bytes] = [requests + 1, bytes + Math.min(end, size) - start];
    if (delayMs > 0) await setTimeout(delayMs);
  };
  const server = await serve({ "/": path.dirname(file) }, { before });
  const start = performance.now();
  const { tensors } = await openModel(server.url + path.basename(file)).finally(server.close);
  return { tensors, requests, percent: (100 * bytes) / size, ms: Math.round(performance.now() - start) };
}

for (const [name, most] of Object.entries({ minilm: 90, kokoro: 600 })) {
  test(`${name} opens by URL in at most ${most} requests and 5% of its bytes`, async (t) => {
    const file = await ensureModel(name);
    const expected = (await openModel(file)).tensors;
    const [{ tensors, requests, percent, ms }, delayed] = [await openByUrl(file, 0), await openByUrl(file, 50)];
    t.diagnostic(
      `${requests} requests, ${percent.toFixed(2)}% of the bytes, ${ms} ms; ${delayed.ms} ms with 50 ms added to each reply`,
    );
    assert.deepEqual(tensors, expected);
    assert.ok(requests <= most && percent <= 5);
  });
}
