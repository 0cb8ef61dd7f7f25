// From `import` to the first decoded value, in a fresh page: unpacking, compiling and one call.
import { launchChromium } from "../scripts/chromium.mjs";

/**
 * Runs in a blank page. The bytes are a float16 tensor of one element, 1.5.
 * @param {string} bundle
 */
async function firstValue(bundle) {
  const text = await (await fetch(`/minified/${bundle}.js`)).blob();
  const start = performance.now();
  const { parseTensor } = await import(URL.createObjectURL(text));
  const [value] = parseTensor(Uint8Array.of(8, 1, 16, 10, 74, 2, 0, 62)).toFloat32();
  if (value !== 1.5) throw new Error(`Wrong result: ${value}`);
  return performance.now() - start;
}

/**
 * @param {string} url
 * @param {number} rounds
 * @param {boolean} hasBaseline
 * @returns {Promise<import("./page/timing.js").Row[]>}
 */
export async function measureStart(url, rounds, hasBaseline) {
  /** @type {Record<string, number[]>} */
  const samples = { tensor: [], index: [], ...(hasBaseline && { baseline: [] }) };
  const browser = await launchChromium();
  for (let round = 0; round < rounds; round++) {
    for (const [bundle, times] of Object.entries(samples)) {
      // A context of its own has a process of its own, and no compiled code to reuse.
      const page = await browser.newPage();
      await page.goto(`${url}blank.html`);
      await page.waitForTimeout(300);
      times.push(await page.evaluate(firstValue, bundle));
      await page.close();
    }
  }
  await browser.close();
  const median = (/** @type {string} */ bundle) => samples[bundle]?.sort((a, b) => a - b)[rounds >> 1] ?? NaN;
  return Object.entries({ tensor: "`onnx-tensors/tensor`", index: "`onnx-tensors`" }).map(([bundle, name]) => ({
    name,
    times: { ours: median(bundle), peer: median("baseline") },
  }));
}
