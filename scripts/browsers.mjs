// Opens a page in each browser engine. No driver is involved: a page reports to the server it came from.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { launchChromium } from "./chromium.mjs";
import { findProgram, installDebianPackages } from "./tools.mjs";

/** @typedef {{ close(): Promise<void> }} Browser */

const FIREFOX = ["firefox", "firefox-esr", "/Applications/Firefox.app/Contents/MacOS/firefox"];
const WEBKIT = ["x86_64", "aarch64"].flatMap((machine) =>
  ["4.1", "4.0"].map((version) => `/usr/lib/${machine}-linux-gnu/webkit2gtk-${version}/MiniBrowser`),
);

/** A new profile would otherwise call home, and show its welcome pages. */
const FIREFOX_PREFERENCES = {
  "app.normandy.enabled": false,
  "app.update.enabled": false,
  "browser.aboutwelcome.enabled": false,
  "browser.shell.checkDefaultBrowser": false,
  "browser.startup.homepage_override.mstone": "ignore",
  "datareporting.policy.dataSubmissionEnabled": false,
  "dom.max_script_run_time": 0,
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
  // No name resolves to anything but this machine.
  "network.dns.forceResolve": "127.0.0.1",
  "network.proxy.type": 0,
};

/**
 * @param {string[]} names
 * @param {string[]} packages what to install on Debian
 * @param {string} variable which overrides the search
 */
function ensureProgram(names, packages, variable) {
  const find = () => process.env[variable] ?? findProgram(names);
  const found = find() ?? (installDebianPackages(packages) ? find() : undefined);
  if (found) return found;
  throw new Error(`A browser is missing. On Debian: apt-get install ${packages.join(" ")}. Or set ${variable}.`);
}

export const ensureFirefox = () => ensureProgram(FIREFOX, ["firefox-esr"], "FIREFOX_PATH");

/** WebKitGTK has no headless mode, so it needs a virtual display. */
export const ensureWebKit = () => ({
  browser: ensureProgram(WEBKIT, ["webkit2gtk-driver"], "WEBKIT_PATH"),
  display: ensureProgram(["Xvfb"], ["xvfb"], "XVFB_PATH"),
});

/**
 * Starts a program in a process group of its own, so that closing it ends its children too.
 * @param {string} program
 * @param {string[]} args
 * @param {NodeJS.ProcessEnv} [env]
 */
async function start(program, args, env) {
  const child = spawn(program, args, {
    detached: true,
    env: { ...process.env, ...env },
    stdio: ["ignore", "pipe", "ignore"],
  });
  await once(child, "spawn");
  const exited = once(child, "exit");
  const kill = () => {
    try {
      process.kill(-Number(child.pid), "SIGTERM");
    } catch {
      child.kill();
    }
  };
  process.once("exit", kill);
  const close = async () => {
    process.off("exit", kill);
    kill();
    await exited;
  };
  return { output: child.stdout.resume(), exited, close };
}

const newProfile = () => fs.mkdtempSync(path.join(os.tmpdir(), "onnx-tensors-browser-"));
const remove = (/** @type {string} */ folder) =>
  fs.promises.rm(folder, { recursive: true, force: true, maxRetries: 10 });

/**
 * @param {string} url
 * @returns {Promise<Browser>}
 */
export async function openInFirefox(url) {
  const [program, profile] = [ensureFirefox(), newProfile()];
  const lines = Object.entries(FIREFOX_PREFERENCES).map((pair) => `user_pref(${JSON.stringify(pair).slice(1, -1)});\n`);
  fs.writeFileSync(path.join(profile, "user.js"), lines.join(""));
  const browser = await start(program, ["--headless", "--no-remote", "--profile", profile, url], { HOME: profile });
  return { close: () => browser.close().then(() => remove(profile)) };
}

/**
 * @param {string} url
 * @returns {Promise<Browser>}
 */
export async function openInWebKit(url) {
  const [programs, home] = [ensureWebKit(), newProfile()];
  // Xvfb picks a free display, and prints its number once it is ready.
  const display = await start(programs.display, ["-displayfd", "1", "-screen", "0", "1400x900x24", "-nolisten", "tcp"]);
  const [number] = await Promise.race([once(display.output, "data"), display.exited]);
  if (!Buffer.isBuffer(number)) throw new Error("Xvfb did not start.");
  const browser = await start(programs.browser, ["--geometry=1400x900", url], {
    DISPLAY: `:${String(number).trim()}`,
    HOME: home,
  });
  return {
    close: () =>
      browser
        .close()
        .then(display.close)
        .then(() => remove(home)),
  };
}

/**
 * @param {string} url
 * @returns {Promise<Browser>}
 */
export async function openInChromium(url) {
  const browser = await launchChromium();
  await (await browser.newPage()).goto(url, { waitUntil: "commit" });
  return browser;
}
