// Finds, installs and starts the browser that the tests and the benchmark run in.
import { findProgram, installDebianPackages } from "./tools.mjs";

const NAMES = [
  "chromium",
  "chromium-browser",
  "google-chrome",
  "google-chrome-stable",
  "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
  "/Applications/Chromium.app/Contents/MacOS/Chromium",
  "C:\\Program Files\\Google\\Chrome\\Application\\chrome.exe",
];

/** The path of Chrome or Chromium. `CHROME_PATH` overrides the search. */
export function ensureChromium() {
  const find = () => process.env.CHROME_PATH ?? findProgram(NAMES);
  const found = find() ?? (installDebianPackages(["chromium"]) ? find() : undefined);
  if (found) return found;
  throw new Error(
    "No browser to test in. Install Chrome or Chromium (on Debian: apt-get install chromium), or set CHROME_PATH.",
  );
}

/** @param {string[]} [args] */
export async function launchChromium(args = []) {
  const { chromium } = await import("playwright-core");
  return chromium.launch({ executablePath: ensureChromium(), args: ["--disable-quic", ...args] });
}
