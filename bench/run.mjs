// `npm run bench`. Options: --suites a,b  --only REGEX (on row names)  --rounds N  --write (the manual's figures)
// --baseline FILE (an earlier version's dist/index.js, whose time to start is measured beside ours)
import fs from "node:fs";
import path from "node:path";
import { parseArgs } from "node:util";
import { openInFirefox } from "../scripts/browsers.mjs";
import { launchChromium } from "../scripts/chromium.mjs";
import { ensurePackages, root } from "../scripts/tools.mjs";
import { measureGguf } from "./gguf.mjs";
import { measureProcesses } from "./processes.mjs";
import { chart, tables } from "./report.mjs";
import { measureRuns } from "./running.mjs";
import { kokoroFiles, stage } from "./stage.mjs";
import { measureStart } from "./start.mjs";

const SUITES =
  "decoding,cliffs,tensors,jobs,processes,gguf,runs,small,start,firefox-decoding,firefox-cliffs,firefox-tensors,viewer,writing";

const { values: flags } = parseArgs({
  options: {
    suites: { type: "string", default: SUITES },
    only: { type: "string", default: "" },
    rounds: { type: "string", default: "11" },
    baseline: { type: "string" },
    write: { type: "boolean", default: false },
  },
});

/**
 * @param {string} suite
 * @param {Awaited<ReturnType<typeof stage>>} server
 */
async function measure(suite, server) {
  if (suite === "start") return measureStart(server.url, Number(flags.rounds), Boolean(flags.baseline));
  if (suite === "gguf") return measureGguf(new RegExp(flags.only), Number(flags.rounds));
  if (suite === "runs") return measureRuns(new RegExp(flags.only), Number(flags.rounds));
  if (suite === "processes") return measureProcesses(new RegExp(flags.only), Number(flags.rounds));
  const url = `${server.url}?${new URLSearchParams({ suite: suite.replace("firefox-", ""), only: flags.only, rounds: flags.rounds })}`;
  const rows = server.nextRows();
  if (suite.startsWith("firefox-")) {
    const firefox = await openInFirefox(url);
    return rows.finally(() => firefox.close());
  }
  const browser = await launchChromium(["--js-flags=--expose-gc"]);
  const page = await browser.newPage();
  const crash = new Promise((resolve) => page.once("crash", resolve).once("pageerror", resolve)).then((cause) => {
    throw new Error("The page failed.", { cause });
  });
  await page.goto(url, { waitUntil: "commit" });
  if (suite === "jobs") await page.setInputFiles("input", await kokoroFiles());
  return Promise.race([rows, crash]).finally(() => browser.close());
}

ensurePackages();
const suites = flags.suites.split(",");
const server = await stage(suites, flags.baseline);
/** @type {import("./report.mjs").Results} */
const results = {};
try {
  for (const suite of suites.filter((name) => name !== "viewer" && name !== "writing")) {
    console.error(`Measuring ${suite}…`);
    results[suite] = await measure(suite, server);
  }
} finally {
  await server.close();
}

const measured = Object.entries(tables(results)).filter(([, text]) => text);
for (const [name, text] of measured) console.log(`\n${name}\n${text}`);
if (flags.write) {
  const manual = path.join(root, "docs", "performance.md");
  const place = (/** @type {string} */ name) => new RegExp(`(?<=<!-- ${name} -->\\n).*?(?=<!-- end -->)`, "s");
  fs.writeFileSync(
    manual,
    measured.reduce(
      (page, [name, text]) => page.replace(place(name), () => `\n${text}\n\n`),
      fs.readFileSync(manual, "utf8"),
    ),
  );
  if (results.decoding) fs.writeFileSync(path.join(root, "docs", "decoding.svg"), chart(results.decoding));
}
if (suites.includes("viewer")) await (await import("./viewer.mjs")).benchViewer();
if (suites.includes("writing")) (await import("./writing.mjs")).benchWriting();
if (suites.includes("writing")) await (await import("./calibration.mjs")).benchCalibration();
