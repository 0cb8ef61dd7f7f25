// Serves folders on the loopback address, with byte ranges.
import fs from "node:fs";
import http from "node:http";
import path from "node:path";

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
  // Scripts import this file before they have installed the packages.
  const { default: send } = await import("send");
  const server = http.createServer(async (request, response) => {
    try {
      for (const [name, value] of Object.entries(headers)) response.setHeader(name, value);
      await before?.(request, response);
      if (response.writableEnded) return;
      const { pathname } = new URL(request.url ?? "", "http://localhost");
      for (const [prefix, root] of Object.entries(folders)) {
        const rest = `/${pathname.slice(prefix.length)}`;
        if (pathname.startsWith(prefix) && fs.existsSync(path.join(root, decodeURIComponent(rest))))
          return void send(request, rest, { root, dotfiles: "allow" }).pipe(response);
      }
      response.writeHead(404).end("Not found");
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
