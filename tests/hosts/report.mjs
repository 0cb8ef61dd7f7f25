// Opens a page, and waits for it to request /report with its result as the query.
import { serve } from "../../scripts/serve.mjs";

const PATIENCE_MS = 180_000;

export const STRICT_POLICY = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'";

/** `listen` starts a server that shows each request to its argument, and gives `{ url, close }`. */
export async function reportFrom(open, listen) {
  let [onRequest, timer, browser] = [];
  const report = new Promise((resolve) => {
    onRequest = ({ url }) => url.startsWith("/report?") && resolve(JSON.parse(decodeURIComponent(url.slice(8))));
  });
  const server = await listen(onRequest);
  try {
    browser = await open(server.url);
    const silence = new Promise((resolve) => (timer = setTimeout(resolve, PATIENCE_MS, "The page never reported.")));
    return await Promise.race([report, silence]);
  } finally {
    clearTimeout(timer);
    await browser?.close();
    await server.close();
  }
}

export function serving(folders, policy = STRICT_POLICY) {
  return (before) => serve(folders, { before, headers: { "content-security-policy": policy } });
}
