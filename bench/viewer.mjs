// Measures the viewer in Chromium: how soon a heatmap appears, and whether a huge model stalls the page.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { launchChromium } from "../scripts/chromium.mjs";
import { ensureModel } from "../scripts/models.mjs";
import { serve } from "../scripts/serve.mjs";
import { encodeModel, external } from "../demo/onnx.mjs";
import { root, run } from "../scripts/tools.mjs";

/** @typedef {import("playwright-core").Page} Page */

const RUNS = 5;
const EMBEDDINGS = "embeddings.word_embeddings.weight_quantized";
const MIB = 2 ** 20;
/** 1 GiB, and 32 times 64 MiB. */
const HUGE_SHAPES = [[65536, 4096], ...Array.from({ length: 32 }, () => [4096, 4096])];

/** @param {Page} page */
const heatmapDrawn = (page) =>
  // Polled at every frame, where a locator would back off to twice a second.
  page.waitForFunction(() => document.querySelector("canvas[aria-busy=false]"));

/**
 * @param {Page} page
 * @param {string} name
 */
async function showTensor(page, name) {
  await page.getByRole("grid", { name: "Tensors" }).getByTitle(name, { exact: true }).click();
  await page.getByRole("heading", { name, exact: true }).waitFor();
  await heatmapDrawn(page);
}

/**
 * From the moment that the page is given the file until its heatmap is on screen. The page itself clicks the row as
 * soon as there is one, so that the time is the viewer's and not the driver's.
 * @param {Page} page
 * @param {string} file
 * @returns {Promise<number>}
 */
async function timeToHeatmap(page, file) {
  const timing = await page.evaluateHandle((name) => {
    const frame = () => new Promise(requestAnimationFrame);
    /** @param {string} selector */
    async function appeared(selector) {
      while (!document.querySelector(selector)) await frame();
      return /** @type {HTMLElement} */ (document.querySelector(selector));
    }
    const chosen = new Promise((resolve) => addEventListener("change", () => resolve(performance.now()), true));
    const elapsed = chosen.then(async (start) => {
      (await appeared(`[aria-label=Tensors] [title="${name}"]`)).click();
      await appeared("canvas[aria-busy=false]");
      await frame();
      return performance.now() - start;
    });
    return { elapsed };
  }, EMBEDDINGS);
  await page.getByLabel("Choose files").setInputFiles(file);
  return timing.evaluate(({ elapsed }) => elapsed);
}

/**
 * The same as a driver sees it, with its own round trips, waits and hit tests.
 * @param {Page} page
 * @param {string} file
 */
async function timeAsDriven(page, file) {
  const start = performance.now();
  await page.getByLabel("Choose files").setInputFiles(file);
  await showTensor(page, EMBEDDINGS);
  return performance.now() - start;
}

/**
 * Writes 3 GiB of float32 weights in a side file, as a model of that size has to keep them.
 * @param {string} folder
 */
function writeHugeModel(folder) {
  const [model, data] = [path.join(folder, "huge.onnx"), path.join(folder, "huge.data")];
  let size = 0;
  const initializer = HUGE_SHAPES.map((dims, layer) => {
    const tensor = external(`layers.${layer}.weight`, dims, "huge.data", size);
    size += dims.reduce((bytes, length) => bytes * length, 4);
    return tensor;
  });
  fs.writeFileSync(model, encodeModel({ initializer }));
  const block = new Uint8Array(Float32Array.from({ length: 4 * MIB }, () => Math.random() - Math.random()).buffer);
  for (let written = 0; written < size; written += block.length) fs.appendFileSync(data, block);
  return [model, data];
}

/**
 * Opens the model, looks at its largest tensor and another in every way, and checks all of it.
 * @param {Page} page
 * @param {string[]} files
 */
async function browse(page, files) {
  await page.getByLabel("Choose files").setInputFiles(files);
  for (const name of ["layers.0.weight", "layers.7.weight"]) {
    await showTensor(page, name);
    await page.getByRole("img", { name: "Histogram" }).waitFor();
    await page.locator("canvas").hover();
    for (let notch = 0; notch < 12; notch++) await page.mouse.wheel(0, -120);
    await page.mouse.down();
    await page.mouse.move(900, 500, { steps: 20 });
    await page.mouse.up();
    await heatmapDrawn(page);
    await page.getByRole("radio", { name: "Values" }).check();
    await page.getByRole("grid", { name: "Values" }).hover();
    for (let notch = 0; notch < 12; notch++) await page.mouse.wheel(300, 3000);
    await page.locator(".grid[aria-busy=false]").waitFor();
  }
  await page.getByRole("tab", { name: "Problems" }).click();
  await page.getByRole("button", { name: "Check the model" }).click();
  await page.getByText("No problems").waitFor();
}

/**
 * The longest task while `act` runs, in milliseconds. Browsers report none under 50.
 * @param {Page} page
 * @param {() => Promise<void>} act
 */
async function longestTask(page, act) {
  const durations = await page.evaluateHandle(() => {
    /** @type {number[]} */
    const seen = [];
    new PerformanceObserver((list) => seen.push(...list.getEntries().map(({ duration }) => duration))).observe({
      type: "longtask",
    });
    return seen;
  });
  await act();
  return Math.max(0, ...(await durations.jsonValue()));
}

export async function benchViewer() {
  run(process.execPath, ["scripts/build-site.mjs"]);
  const minilm = await ensureModel("minilm-quantized");
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "viewer-bench-"));
  const [server, browser] = [await serve({ "/": path.join(root, "site") }), await launchChromium()];

  /**
   * @template T
   * @param {(page: Page) => Promise<T>} measure
   */
  async function onNewPage(measure) {
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
    page.setDefaultTimeout(300_000);
    await page.goto(server.url);
    return measure(page).finally(() => page.close());
  }

  try {
    console.log(`Viewer, from choosing quantized MiniLM to the heatmap of ${EMBEDDINGS}:`);
    for (const [method, measure] of Object.entries({
      "in the page": timeToHeatmap,
      "through the driver": timeAsDriven,
    })) {
      const times = [];
      for (let i = 0; i < RUNS; i++) times.push(Math.round(await onNewPage((page) => measure(page, minilm))));
      times.sort((a, b) => a - b);
      console.log(
        `  ${times[RUNS >> 1]} ms ${method} (median of ${RUNS} new pages, from ${times[0]} to ${times.at(-1)} ms)`,
      );
    }

    const files = writeHugeModel(folder);
    const longest = await onNewPage((page) => longestTask(page, () => browse(page, files)));
    console.log("Viewer, longest main-thread task while browsing and checking a 3 GiB model:");
    console.log(`  ${longest || "under 50"} ms (the aim is at most 100 ms)`);
  } finally {
    await browser.close();
    server.close();
    fs.rmSync(folder, { recursive: true });
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) await benchViewer();
