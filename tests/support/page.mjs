// A Chromium page in which the package is the global `lib`.
import { fileURLToPath } from "node:url";
import { launchChromium } from "../../scripts/chromium.mjs";
import { serve } from "../../scripts/serve.mjs";

const DIST = fileURLToPath(new URL("../../dist", import.meta.url));
const BLANK = fileURLToPath(new URL("../fixtures/page", import.meta.url));

/** `folders` are served too, by URL prefix. They can replace the package, which is at "/package/". */
export async function openPage(folders = {}, flags = []) {
  const server = await serve({ "/package/": DIST, ...folders, "/": BLANK });
  const browser = await launchChromium(flags).catch((error) => {
    server.close();
    throw error;
  });
  const page = await browser.newPage();
  await page.goto(server.url);
  return { page, close: () => browser.close().finally(server.close) };
}
