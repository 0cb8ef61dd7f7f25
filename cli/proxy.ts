// A `fetch` that follows HTTPS_PROXY, HTTP_PROXY and NO_PROXY, which Node 20's own ignores.
import { EnvHttpProxyAgent, fetch as undiciFetch } from "undici";

const dispatcher = new EnvHttpProxyAgent({ proxyTunnel: false });
// undici has types of its own for the same classes.
const send = undiciFetch as unknown as (url: unknown, init: object) => Promise<Response>;

export const fetchByProxy: typeof fetch = (url, init) =>
  send(url, { ...init, headers: [...new Headers(init?.headers)], dispatcher });
