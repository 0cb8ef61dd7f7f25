// An HTTP server on loopback whose every reply a test decides.
import http from "node:http";

/** `reply` gets each request and its response. The server stops when the test ends. */
export async function startServer(t, reply) {
  const requests = [];
  const server = http.createServer((request, response) => {
    requests.push(request);
    reply(request, response);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  t.after(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}/`, requests };
}

/** The start and the end (excluded) that a request asks for, if it asks for a range. */
export function rangeOf(request, size) {
  const [, start, last] = /^bytes=(\d+)-(\d*)$/.exec(request.headers.range ?? "") ?? [];
  return start && [Number(start), last ? Number(last) + 1 : size];
}

/** Answers as a good server does. `most` caps the length of a range. */
export function sendBytes(request, response, bytes, { headers, most = Infinity } = {}) {
  const range = rangeOf(request, bytes.length);
  if (!range) return sendWhole(response, bytes, headers);
  const [start, end] = [range[0], Math.min(range[1], range[0] + most, bytes.length)];
  if (start >= end) return response.writeHead(416, { "content-range": `bytes */${bytes.length}`, ...headers }).end();
  const contentRange = `bytes ${start}-${end - 1}/${bytes.length}`;
  response.writeHead(206, { "content-length": end - start, "content-range": contentRange, ...headers });
  response.end(bytes.subarray(start, end));
}

export function sendWhole(response, bytes, headers) {
  response.writeHead(200, { "content-length": bytes.length, ...headers }).end(bytes);
}

export const redirect = (response, location) => response.writeHead(302, { location }).end();
