// In a browser of its own, so that the peak of memory is this test's.
/* global lib */
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { checkHugeSurvey, surveyHugeModel, writeHugeModel } from "../support/huge.mjs";
import { openPage } from "../support/page.mjs";

/** The most memory that each of the browser's renderers has held, in MiB. Only Linux tells. */
async function rendererPeaks(page) {
  const session = await page.context().browser().newBrowserCDPSession();
  const { processInfo } = await session.send("SystemInfo.getProcessInfo");
  const peakOf = ({ id }) => /VmHWM:\s*(\d+)/.exec(fs.readFileSync(`/proc/${id}/status`, "utf8"))[1] / 1024;
  return process.platform === "linux" ? processInfo.filter(({ type }) => type === "renderer").map(peakOf) : [0];
}

test("a File with a 3 GiB tensor is opened, sliced and counted in under 256 MiB more than the page took", async (t) => {
  const { page, close } = await openPage();
  t.after(close);
  const before = Math.max(...(await rendererPeaks(page)));
  await page.setInputFiles("#files", writeHugeModel(t));
  const opened = await page.evaluateHandle(() => lib.openModel(document.querySelector("#files").files[0]));
  checkHugeSurvey(await opened.evaluate(surveyHugeModel));
  const peak = Math.max(...(await rendererPeaks(page)));
  t.diagnostic(`peak memory of the renderer: ${Math.round(peak)} MiB, from ${Math.round(before)} MiB`);
  assert.ok(peak - before < 256, `${peak - before} MiB`);
});

test("a long read of a File outlasts garbage collections", async (t) => {
  const { page, close } = await openPage();
  t.after(close);
  await page.setInputFiles("#files", writeHugeModel(t));
  const session = await page.context().newCDPSession(page);
  let count;
  const reading = page.evaluate(async () => {
    const opened = await lib.openModel(document.querySelector("#files").files[0]);
    return (await opened.stats("huge", { slice: [[0, 2000]], signal: AbortSignal.timeout(60_000) })).count;
  });
  const settle = (outcome) => (count = outcome);
  reading.then(settle, settle);
  while (count === undefined) await session.send("HeapProfiler.collectGarbage");
  assert.equal(count, 2000 * 16384);
});
