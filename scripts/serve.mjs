// Serves folders on the loopback address, with byte ranges.
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { pipeline } from "node:stream";

/** @type {Record<string, string>} */
const TYPES = {
  ".css": "text/css",
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript",
  ".json": "application/json",
  ".mjs": "text/javascript",
  ".png": "image/png",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};

/**
 * @param {Record<string, string>} folders by URL prefix, such as "/" or "/models/"
 * @param {string} pathname
 */
function locate(folders, pathname) {
  for (const [prefix, folder] of Object.entries(folders)) {
    if (!pathname.startsWith(prefix)) continue;
    const file = path.join(
      path.resolve(folder),
      pathname.slice(prefix.length),
      pathname.endsWith("/") ? "index.html" : "",
    );
    if (file.startsWith(path.resolve(folder) + path.sep) && fs.existsSync(file) && fs.statSync(file).isFile())
      return file;
  }
  return undefined;
}

/**
 * @param {string} file
 * @param {http.IncomingMessage} request
 * @param {http.ServerResponse} response
 */
function send(file, request, response) {
  const { size } = fs.statSync(file);
  const range = /^bytes=(\d+)-(\d*)$/.exec(request.headers.range ?? "");
  const [start, end] = [Number(range?.[1] ?? 0), Math.min(range?.[2] ? Number(range[2]) + 1 : size, size)];
  if (range && start >= end) return void response.writeHead(416, { "content-range": `bytes */${size}` }).end();
  response.writeHead(range ? 206 : 200, {
    "content-type": TYPES[path.extname(file)] ?? "application/octet-stream",
    "content-length": end - start,
    ...(range && { "content-range": `bytes ${start}-${end - 1}/${size}` }),
  });
  if (request.method === "HEAD" || start === end) response.end();
  else pipeline(fs.createReadStream(file, { start, end: end - 1 }), response, () => undefined);
}

/**
 * @param {Record<string, string>} folders by URL prefix, such as "/" or "/models/"
 * @param {object} [options]
 * @param {number} [options.port] any free one by default
 * @param {Record<string, string>} [options.headers] added to every reply
 * @param {(request: http.IncomingMessage, response: http.ServerResponse) => void | Promise<void>} [options.before]
 *   sees each request first, and may answer it
 * @returns {Promise<{ url: string, close: () => void }>}
 */
export async function serve(folders, { port = 0, headers = {}, before } = {}) {
  const server = http.createServer(async (request, response) => {
    try {
      for (const [name, value] of Object.entries(headers)) response.setHeader(name, value);
      await before?.(request, response);
      if (response.writableEnded) return;
      const file = locate(folders, decodeURIComponent(new URL(request.url ?? "", "http://localhost").pathname));
      if (file) send(file, request, response);
      else response.writeHead(404).end("Not found");
    } catch {
      response.writeHead(400).end("Bad request");
    }
  });
  await new Promise((resolve, reject) =>
    server.once("error", reject).listen(port, "127.0.0.1", () => resolve(undefined)),
  );
  const address = /** @type {import("node:net").AddressInfo} */ (server.address());
  return { url: `http://127.0.0.1:${address.port}/`, close: () => server.close().closeAllConnections() };
}
