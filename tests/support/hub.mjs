// A stand-in for the Hugging Face Hub on loopback: it redirects to a store, at an address that is good only for the
// request's range, if it had one.
import { rangeOf, redirect, sendBytes, startServer } from "./server.mjs";

/** Answers a browser's preflight, and then returns true. */
function allowPages(request, response) {
  for (const name of ["allow-origin", "allow-headers", "expose-headers"])
    response.setHeader(`access-control-${name}`, "*");
  return request.method === "OPTIONS" && Boolean(response.writeHead(204).end());
}

/** `files` has bytes by name. `before` sees each request to the Hub first, and may answer it. */
export async function startHub(t, files, before) {
  let [signature, sent] = [0, 0];
  const cdn = await startServer(t, (request, response) => {
    if (allowPages(request, response)) return;
    const query = new URL(request.url, "http://localhost").searchParams;
    const [range, bytes] = [query.get("range"), files[query.get("name")]];
    if (query.get("signature") !== `${signature}` || (range && range !== request.headers.range))
      return response.writeHead(403).end();
    const [start, end] = rangeOf(request, bytes.length) || [0, bytes.length];
    if (request.method === "GET") sent += Math.min(end, bytes.length) - start;
    sendBytes(request, response, bytes);
  });
  const hub = await startServer(t, (request, response) => {
    if (allowPages(request, response)) return;
    before?.(request, response);
    const query = { name: request.url.split("/").at(-1), range: request.headers.range ?? "", signature };
    if (!response.writableEnded) redirect(response, `${cdn.url}?${new URLSearchParams(query)}`);
  });
  return { url: `${hub.url}a/b/resolve/main/`, hub, cdn, expire: () => signature++, sentBytes: () => sent };
}
