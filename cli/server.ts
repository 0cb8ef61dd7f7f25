// Serves the viewer, the named models and their side files to this machine's browser, and nothing else.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import http, { type IncomingMessage, type ServerResponse } from "node:http";
import { createRequire } from "node:module";
import type { AddressInfo } from "node:net";
import path from "node:path";
import { unescape as unescapePath } from "node:querystring";
import parseRange from "range-parser";
import send from "send";
import { SAMPLE_MODELS } from "../demo/models.mjs";
import { sideLocations } from "../report/tensor-facts";
import { Refusal } from "./failure";
import { chunksOf, fileNameOf, sidePlace, type Input } from "./input";
import { locate } from "./runtime";

const LOOPBACK = "127.0.0.1";
const PACKAGE = path.dirname(createRequire(import.meta.url).resolve("onnx-tensors/package.json"));
const VIEWER = path.join(PACKAGE, "site");

type Route = (incoming: IncomingMessage, reply: ServerResponse) => void | Promise<void>;
type Entry = [path: string, Route];

function refuse(reply: ServerResponse, status: number): void {
  const text = http.STATUS_CODES[status] ?? "";
  reply.writeHead(status, text, { "content-type": "text/plain", "content-length": text.length }).end(text);
}

function fileRoute(file: string): Route {
  const options = { root: path.dirname(file), dotfiles: "allow", cacheControl: false } as const;
  return (incoming, reply) => void send(incoming, encodeURIComponent(path.basename(file)), options).pipe(reply);
}

/** The page cannot ask a URL itself: it has no `--header`, and the server may not allow CORS. */
function relayRoute({ model }: Input, location?: string): Route {
  return async (incoming, reply) => {
    const leaving = new AbortController();
    reply.once("close", () => leaving.abort());
    const file = await model.openFile(location);
    const ranges = parseRange(file.size, incoming.headers.range ?? "");
    if (ranges === -1) return refuse(reply.setHeader("content-range", `bytes */${file.size}`), 416);
    const range = ranges !== -2 && ranges.length === 1 ? ranges[0] : undefined;
    const { start, end } = range ?? { start: 0, end: file.size - 1 };
    if (range) reply.setHeader("content-range", `bytes ${start}-${end}/${file.size}`).statusCode = 206;
    reply.setHeader("content-length", end + 1 - start);
    // Not `pipeline`, which would destroy the reply before a failure can be told.
    if (incoming.method === "GET")
      for await (const chunk of chunksOf(file, start, end + 1, leaving.signal))
        if (!reply.write(chunk)) await once(reply, "drain", { signal: leaving.signal });
    reply.end();
  };
}

function modelRoute(input: Input, location?: string): Route {
  const place = location === undefined ? input.place : sidePlace(input, location);
  const route = place instanceof URL ? relayRoute(input, location) : fileRoute(place);
  // Whatever its name, a model's file must not run as a page of this origin.
  return (incoming, reply) => route(incoming, reply.setHeader("content-type", "application/octet-stream"));
}

/** The library says which side files may be read: a link that leads out of the model's folder may not. */
function sideRoutes(input: Input): Entry[] {
  const usable = new Set<string>();
  return Array.from(sideLocations(input.model), (location) => [
    location,
    async (incoming, reply) => {
      if (!usable.has(location))
        for (const file of await input.model.sideFiles()) if (!file.problem) usable.add(file.location);
      if (usable.has(location)) await modelRoute(input, location)(incoming, reply);
      else refuse(reply, 404);
    },
  ]);
}

/** A route for each file of a folder that `pattern` matches. */
function folderRoutes(prefix: string, folder: string, pattern = /./): Entry[] {
  const names = fs.readdirSync(folder, { recursive: true, encoding: "utf8" });
  return names
    .filter((name) => pattern.test(name) && fs.statSync(path.join(folder, name)).isFile())
    .map((name) => [prefix + name.replaceAll(path.sep, "/"), fileRoute(path.join(folder, name))]);
}

/** The package brings no onnxruntime, so the Run tab gets the user's. */
function viewerRoutes(): Entry[] {
  const runtime = locate("onnxruntime-web");
  return [
    ...folderRoutes("/", VIEWER),
    ...folderRoutes("/inlined/", path.join(PACKAGE, "dist", "inlined")),
    // Stored, the built-in models would be a fifth of the package.
    ...Object.entries(SAMPLE_MODELS).map(([name, make]): Entry => [
      `/samples/${name}`,
      (_, reply) => void reply.end(make()),
    ]),
    ...(runtime ? folderRoutes("/runtime/", path.dirname(runtime), /^ort[\w.-]+\.(mjs|wasm)$/) : []),
  ];
}

/** @returns the address that opens the first model, and compares it with the second */
export async function serveViewer(inputs: readonly Input[], port: number): Promise<string> {
  const routes = new Map([...viewerRoutes(), ["/", fileRoute(path.join(VIEWER, "index.html"))]]);
  const query = new URLSearchParams();
  for (const [position, input] of inputs.entries()) {
    // Other users of this machine can reach the port, but cannot guess the folder.
    const [folder, name] = [`/models/${randomUUID()}/`, fileNameOf(input.place)];
    for (const [location, route] of sideRoutes(input)) routes.set(folder + location, route);
    routes.set(folder + name, modelRoute(input));
    query.set(position === 0 ? "url" : "compare", folder + encodeURIComponent(name));
  }

  const server = http.createServer(async (incoming, reply) => {
    reply.setHeader("cache-control", "no-store");
    reply.setHeader("cross-origin-resource-policy", "same-origin");
    reply.setHeader("x-content-type-options", "nosniff");
    // A site that points its own name at this address sends that name. The port differs through a tunnel.
    if (!/^(127\.0\.0\.1|localhost)(:\d+)?$/i.test(incoming.headers.host ?? "")) return refuse(reply, 403);
    if (incoming.method !== "GET" && incoming.method !== "HEAD") return refuse(reply, 405);
    const route = routes.get(unescapePath(incoming.url?.replace(/\?.*/, "") ?? ""));
    try {
      await (route ? route(incoming, reply) : refuse(reply, 404));
    } catch {
      if (reply.headersSent) reply.destroy();
      else refuse(reply, 502);
    }
  });
  await once(server.listen(port, LOOPBACK), "listening").catch(({ code }: NodeJS.ErrnoException) => {
    throw new Refusal(`Cannot listen on port ${port} (${code}).`, "Without --port, a free one is chosen.");
  });
  const address = `http://${LOOPBACK}:${(server.address() as AddressInfo).port}/`;
  return `${address}?${query.toString().replaceAll("%2F", "/")}`;
}
