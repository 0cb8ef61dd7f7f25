// `node bench/sources.mjs`: what jobs cost by URL, in Node and Chromium, and from disk. Build the package first.
// Options: --only REGEX (on row names)  --rounds N
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { setTimeout } from "node:timers/promises";
import { parseArgs } from "node:util";
import { launchChromium } from "../scripts/chromium.mjs";
import { ensureModel, modelFolder } from "../scripts/models.mjs";
import { serve } from "../scripts/serve.mjs";
import { root } from "../scripts/tools.mjs";

const DELAY_MS = 50;
const { values: flags } = parseArgs({
  options: { only: { type: "string", default: "" }, rounds: { type: "string", default: "5" } },
});

/** @typedef {"open" | "validate" | "gather"} Job */

/**
 * Runs in either host. `mark` is an address to request, so that the server counts from there.
 * @param {{ library: string, source: string, job: Job, mark?: string }} work
 */
async function perform({ library, source, job, mark }) {
  /** @type {typeof import("../js/index.js")} */
  const { openModel } = await import(library);
  const opened = job === "open" ? undefined : await openModel(source);
  if (mark) await fetch(mark);
  const start = performance.now();
  const model = opened ?? (await openModel(source));
  const ids = [101, 7592, 2088, 1010, 23435, 12, 29000, 16000];
  const result =
    job === "open"
      ? model.tensors.map(({ name, byteLength }) => [name, byteLength])
      : job === "validate"
        ? await model.validate({ values: true })
        : [...(await model.gather("embeddings.word_embeddings.weight_quantized", ids))];
  const ms = performance.now() - start;
  await model.close();
  return { ms, result: JSON.stringify(result) };
}

/** A model of 900 KB with an empty graph and 9,000 properties. */
function writeMetadataOnly() {
  const property = (/** @type {number} */ i) =>
    `\x72\x62\x0a\x06${String(i).padStart(6, "k")}\x12\x58${"v".repeat(88)}`;
  const file = path.join(modelFolder, "metadata-only.onnx");
  fs.writeFileSync(file, `\x08\x0a\x3a\x00${Array.from({ length: 9000 }, (_, i) => property(i)).join("")}`);
  return file;
}

/** @param {number[]} samples */
const median = (samples) => samples.toSorted((a, b) => a - b)[samples.length >> 1];

const [minilm, quantized, kokoro] = [
  await ensureModel("minilm"),
  await ensureModel("minilm-quantized"),
  await ensureModel("kokoro"),
];
/** @type {[name: string, file: string, job: Job][]} */
const ROWS = [
  ["Open MiniLM, 90 MB", minilm, "open"],
  ["Open Kokoro, 326 MB", kokoro, "open"],
  ["Open 900 KB that are all metadata", writeMetadataOnly(), "open"],
  ["Open quantized MiniLM, 23 MB", quantized, "open"],
  ["Then `validate({ values: true })`", quantized, "validate"],
  ["Or `gather` 8 rows of its embedding", quantized, "gather"],
];

/** `chain` is the longest run of requests of which each was sent after the one before had been answered. */
const traffic = { requests: 0, bytes: 0, chain: 0 };
const server = await serve(
  { "/models/": modelFolder, "/package/": path.join(root, "dist") },
  {
    async before({ url, headers }, response) {
      if (url === "/mark") Object.assign(traffic, { requests: 0, bytes: 0, chain: 0 });
      if (!url?.startsWith("/models/")) return void (url?.startsWith("/package/") || response.end());
      const [start, last] = (headers.range?.match(/\d+/g) ?? []).map(Number);
      traffic.requests++;
      traffic.bytes += last + 1 - start;
      const chain = traffic.chain + 1;
      await setTimeout(DELAY_MS);
      traffic.chain = Math.max(traffic.chain, chain);
    },
  },
);
const browser = await launchChromium();
const library = import.meta.resolve("onnx-tensors");

try {
  const page = await browser.newPage();
  await page.goto(server.url);
  console.log("| Job | Round trips in Node | In Chromium | Requests | Fetched |\n| --- | ---: | ---: | ---: | ---: |");
  for (const [name, file, job] of ROWS.filter(([name]) => name.match(flags.only))) {
    const expected = (await perform({ library, source: file, job })).result;
    const source = `${server.url}models/${path.relative(modelFolder, file).replaceAll(path.sep, "/")}`;
    const work = { source, job, mark: `${server.url}mark` };
    const trips = [];
    for (const host of [
      () => perform({ ...work, library }),
      () => page.evaluate(perform, { ...work, library: `${server.url}package/index.js` }),
    ]) {
      const samples = [];
      while (samples.length < Number(flags.rounds)) {
        const { ms, result } = await host();
        assert.equal(result, expected);
        samples.push(ms / DELAY_MS);
      }
      trips.push(`${median(samples).toFixed(1)} (${traffic.chain})`);
    }
    const share = ((100 * traffic.bytes) / fs.statSync(file).size).toFixed(1);
    const fetched = traffic.bytes < 1e5 ? `${(traffic.bytes / 1000).toFixed(1)} KB` : `${share}%`;
    console.log(`| ${[name, ...trips, traffic.requests, fetched].join(" | ")} |`);
  }
} finally {
  await browser.close().finally(server.close);
}

if ("From disk".match(flags.only)) {
  const buffer = Buffer.alloc(4 << 20);
  const contenders = {
    "Open and `validate({ values: true })`": () => perform({ library, source: kokoro, job: "validate" }),
    "`fs.readFileSync`": () => fs.readFileSync(kokoro),
    "`fs.readSync` into one buffer of 4 MiB": () => {
      const handle = fs.openSync(kokoro, "r");
      while (fs.readSync(handle, buffer) > 0);
      fs.closeSync(handle);
    },
  };
  const samples = Object.values(contenders).map(() => /** @type {number[]} */ ([]));
  for (let round = 0; round < Number(flags.rounds); round++) {
    for (const [i, contender] of Object.values(contenders).entries()) {
      const start = performance.now();
      await contender();
      samples[i].push(performance.now() - start);
    }
  }
  console.log("\n| Kokoro from disk | ms | Ours ÷ this |\n| --- | ---: | ---: |");
  for (const [i, name] of Object.keys(contenders).entries())
    console.log(
      `| ${name} | ${median(samples[i]).toFixed(0)} | ${(median(samples[0]) / median(samples[i])).toFixed(2)}× |`,
    );
}
