// Serves the built site from a sub-path under a strict policy, and drives it as a user would.
import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { after, before, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { launchChromium } from "../../scripts/chromium.mjs";
import { serve } from "../../scripts/serve.mjs";
import { root } from "../../scripts/tools.mjs";

const PATIENCE_MS = 20_000;
const LAG_MS = Number(process.env.VIEWER_LAG_MS ?? 0);
const POLICY = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; connect-src http://127.0.0.1:*";

export const PHONE = { width: 390, height: 844 };

/** Retries `read` until it gives `expected`, or matches it if that is a pattern. */
export async function eventually(read, expected) {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(25)) {
    const found = await read();
    try {
      return expected instanceof RegExp ? assert.match(String(found), expected) : assert.deepEqual(found, expected);
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** Runs in the page. Replies keep their order, and each waits for up to `most` milliseconds. */
function delayReplies(most) {
  let queue = Promise.resolve();
  Object.defineProperty(Worker.prototype, "onmessage", {
    set(listener) {
      this.addEventListener("message", (event) => {
        const due = new Promise((resolve) => setTimeout(resolve, Math.random() * most));
        queue = queue.then(() => due).then(() => listener(event));
      });
    },
  });
}

class Viewer {
  constructor(page, site) {
    Object.assign(this, {
      page,
      site,
      canvas: page.locator("canvas"),
      details: page.getByRole("region", { name: "Details" }),
    });
  }

  button = (name) => this.page.getByRole("button", { name, exact: typeof name === "string" });
  /** Not while its rows are stale: they would change between being found and being clicked. */
  list = (name) => this.page.getByRole("grid", { name, exact: true }).and(this.page.locator(":not([aria-busy=true])"));
  alert = () => this.page.getByRole("alert").first().innerText();
  readout = () => this.page.locator(".readout").innerText();
  tab = (name) => this.page.getByRole("tab", { name }).click();
  choose = (name) => this.page.getByRole("radio", { name }).check();
  visit = (query = {}) => this.page.goto(`${this.site.url}deep/viewer/?${new URLSearchParams(query)}`);
  pick = (label, ...names) =>
    this.page.getByLabel(label, { exact: true }).first().setInputFiles(names.map(this.site.file));

  async open(...names) {
    await this.pick("Choose files", ...names);
    await this.page.getByRole("tablist").waitFor();
  }

  /** A real drag from the desktop, which unlike a scripted event can carry a folder. */
  async drop(...names) {
    const session = await this.page.context().newCDPSession(this.page);
    const data = { items: [], files: names.map(this.site.file), dragOperationsMask: 1 };
    for (const type of ["dragEnter", "dragOver", "drop"])
      await session.send("Input.dispatchDragEvent", { type, x: 300, y: 300, data });
  }

  search = (text) => this.page.getByRole("searchbox").fill(text);
  heading = () => this.details.getByRole("heading", { level: 2 }).textContent();
  query = () => Object.fromEntries(new URL(this.page.url()).searchParams);
  alerts = () => this.page.getByRole("alert").allInnerTexts();

  /** Holds back the server's replies to the requests that `isHeld` picks, until the result is called. */
  hold(isHeld) {
    let release;
    const released = new Promise((resolve) => (release = resolve));
    this.site.intercept = (request) => isHeld(request) && released;
    return release;
  }

  /**
   * Keeps the page's calls, or those of one method, from the worker until the result is called. That returns
   * once the page has had their replies.
   */
  async holdCalls(method) {
    await this.page.evaluate((method) => {
      const [post, held] = [Worker.prototype.postMessage, []];
      Worker.prototype.postMessage = function (message) {
        if (method && message.method !== method) post.call(this, message);
        else held.push({ worker: this, message });
      };
      const answer = ({ worker, message }) =>
        new Promise((resolve) => {
          worker.addEventListener("message", ({ data }) => data.call === message.call && !data.progress && resolve());
          worker.postMessage(message);
          if (!message.method) resolve();
        });
      globalThis.release = async () => {
        Worker.prototype.postMessage = post;
        await Promise.all(held.map(answer));
        await new Promise(requestAnimationFrame);
      };
    }, method);
    return () => this.page.evaluate(() => globalThis.release());
  }

  /** Makes every later call of a worker's method fail. */
  breakCalls = (method) =>
    this.page.evaluate((method) => {
      const post = Worker.prototype.postMessage;
      Worker.prototype.postMessage = function (message) {
        post.call(this, message.method === method ? { ...message, argument: null } : message);
      };
    }, method);

  /** The result gives the title of every alert that has been on the page since, however briefly. */
  async watchAlerts() {
    await this.page.evaluate(() => {
      const seen = (globalThis.alertsSeen = new Map());
      new MutationObserver(() => {
        for (const alert of document.querySelectorAll("[role=alert]"))
          seen.set(alert, alert.querySelector("strong")?.textContent);
      }).observe(document.body, { childList: true, subtree: true, characterData: true });
    });
    return () => this.page.evaluate(() => [...globalThis.alertsSeen.values()]);
  }

  async select(name, list = "Tensors") {
    if (list === "Tensors") await this.choose(/^All/);
    await this.list(list).getByTitle(name, { exact: true }).first().click();
    await this.details.getByRole("heading", { name, exact: true }).waitFor();
  }

  /** The text of each cell of each row that is drawn, once the list is not busy. */
  async rows(list) {
    // A list can turn busy after it was found, so the same step that reads it asks again.
    const rows = await this.list(list).evaluate(
      (grid) =>
        grid.isConnected &&
        grid.ariaBusy !== "true" &&
        [...grid.querySelectorAll("[role=row]:has([role=gridcell])")].map((row) =>
          [...row.querySelectorAll("[role=gridcell]")].map((cell) => cell.textContent),
        ),
    );
    return rows || this.rows(list);
  }

  names = async (list = "Tensors") => (await this.rows(list)).map(([name]) => name);

  lines = (name) => this.details.getByRole("list", { name, exact: true }).getByRole("listitem").allInnerTexts();

  figures = () =>
    this.page
      .locator(".figures div")
      .evaluateAll((figures) =>
        Object.fromEntries(figures.map(({ children }) => [children[0].textContent, children[1].textContent])),
      );

  async jump(index) {
    await this.page.getByLabel("Go to index").fill(index);
    await this.page.keyboard.press("Enter");
  }

  /** Opens a model and shows one of its tensors. */
  async show(file, name) {
    await this.open(file);
    await this.select(name);
    await this.drawn();
  }

  drawn = () => this.page.locator(".detail:has(canvas):not(:has([aria-busy=true]))").waitFor();

  /** The colour at shares of the heatmap's height and width. */
  pixel = (down, across) =>
    this.canvas.evaluate(
      (canvas, [y, x]) => [
        ...canvas
          .getContext("2d")
          .getImageData(x * canvas.width, y * canvas.height, 1, 1)
          .data.slice(0, 3),
      ],
      [down, across],
    );

  /** The middle of the pixels that have a colour, as shares of the height and width; null without any. */
  whereIs = (colour) =>
    this.canvas.evaluate((canvas, wanted) => {
      const { data, width, height } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
      let [count, y, x] = [0, 0, 0];
      for (let i = 0; i < width * height; i++) {
        if (wanted.every((part, channel) => data[4 * i + channel] === part))
          [count, y, x] = [count + 1, y + Math.floor(i / width), x + (i % width)];
      }
      return count > 0 ? [(y / count + 0.5) / height, (x / count + 0.5) / width] : null;
    }, colour);

  async hover(down, across) {
    const { x, y, width, height } = await this.canvas.boundingBox();
    await this.page.mouse.move(x + across * width, y + down * height);
  }

  /** Clicks a button, in a menu if one is named, and returns the file that it saves. */
  async download(name, menu) {
    if (menu) await this.page.locator("summary", { hasText: menu }).click();
    const [download] = await Promise.all([this.page.waitForEvent("download"), this.button(name).click()]);
    return { name: download.suggestedFilename(), bytes: fs.readFileSync(await download.path()) };
  }
}

/**
 * Writes `files` to a folder, also served at /models/, and returns a `test` whose body gets the first
 * screen. Each test also fails on an uncaught error, a policy violation or a request to another origin.
 */
export function viewerTests(files = {}, browserFlags = []) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "viewer-"));
  const site = { file: (name) => path.join(folder, name), url: "", intercept: undefined, mocks: [] };
  let browser, server;

  before(async () => {
    for (const [name, bytes] of Object.entries(files)) {
      fs.mkdirSync(path.dirname(site.file(name)), { recursive: true });
      fs.writeFileSync(site.file(name), bytes);
    }
    const options = {
      headers: { "content-security-policy": POLICY },
      before: (...exchange) => site.intercept?.(...exchange),
    };
    server = await serve({ "/deep/viewer/": path.join(root, "site"), "/models/": folder }, options);
    site.url = server.url;
    browser = await launchChromium(browserFlags);
  });
  after(async () => {
    await browser?.close();
    server?.close();
    fs.rmSync(folder, { recursive: true });
  });

  return (name, body, options = {}) =>
    test(name, async (t) => {
      const context = await browser.newContext({ viewport: { width: 1360, height: 860 }, ...options });
      const faults = [];
      context.setDefaultTimeout(PATIENCE_MS);
      if (LAG_MS > 0) await context.addInitScript(delayReplies, LAG_MS);
      context.on("weberror", (error) => faults.push(error.error().stack));
      context.on(
        "console",
        (message) => /Content Security Policy/i.test(message.text()) && faults.push(message.text()),
      );
      context.on(
        "request",
        (request) =>
          [site.url, ...site.mocks].some((url) => request.url().includes(url)) ||
          faults.push(`Requested ${request.url()}`),
      );
      try {
        const viewer = new Viewer(await context.newPage(), site);
        await viewer.visit();
        await body(viewer, t);
        assert.deepEqual(faults, []);
      } finally {
        site.intercept = undefined;
        await context.close();
      }
    });
}
