// Sends the requests for one URL: follows redirects, keeps headers to their origin, and retries.
import { abortable } from "../base/task.js";
import { fail, reasonOf, TensorError } from "../base/errors.js";

/** What all the URLs of one model share. */
export interface Network {
  readonly fetch?: typeof fetch;
  readonly headers: [name: string, value: string][];
  /** The one origin that gets the headers: the model's, or else that of the first side file. */
  origin?: string;
}

export const MAX_ATTEMPTS = 5;
const MAX_REDIRECTS = 20;
const FIRST_WAIT_MS = 100;
const LONGEST_WAIT_MS = 10_000;
const PASSING = [408, 429, 500, 502, 503, 504];

export function discard(response: Response): void {
  response.body?.cancel().catch(() => undefined);
}

export async function backOff(
  attempt: number,
  signal?: AbortSignal,
  ms = FIRST_WAIT_MS * 2 ** (attempt - 1),
): Promise<void> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  await abortable(new Promise((resolve) => (timer = setTimeout(resolve, ms))), signal).finally(() =>
    clearTimeout(timer),
  );
}

/** In milliseconds, from seconds or a date. */
function retryAfter(response: Response): number | undefined {
  const value = response.headers.get("retry-after") ?? "";
  const ms = /^\d+$/.test(value) ? 1000 * Number(value) : Date.parse(value) - Date.now();
  return Number.isNaN(ms) ? undefined : ms;
}

function adviceOn(status: number): string {
  if (status === 401 || status === 403) return " If it is private, pass an Authorization header.";
  if (status === 404) return " Check the address.";
  return PASSING.includes(status) ? " Try again later." : "";
}

export class HttpClient {
  /** Without credentials or a query, which may hold secrets. */
  readonly name: string;
  /** Where the URL last led. Asking there saves a redirect, until a signed address expires. */
  #shortcut: URL | undefined;
  #hasAnswered = false;

  constructor(
    private readonly url: URL,
    private readonly network: Network,
  ) {
    this.name = url.host ? `${url.origin}${url.pathname}` : `the ${url.protocol} URL`;
    network.origin ??= url.origin;
  }

  /** Gives a successful reply, or a 416. */
  async send(method: "GET" | "HEAD", range: string | undefined, signal?: AbortSignal): Promise<Response> {
    for (let attempt = 1; ; attempt++) {
      const shortcut = this.#shortcut;
      const outcome = await this.#follow(shortcut ?? this.url, { method, signal }, range).catch((cause: unknown) => ({
        cause,
      }));
      if (signal?.aborted) throw signal.reason;
      const reply = "cause" in outcome ? undefined : outcome.response;
      if ("cause" in outcome) {
        // A first request that fails is nearly always CORS or a wrong address, which waiting will not mend.
        if (outcome.cause instanceof TensorError || attempt >= (this.#hasAnswered ? MAX_ATTEMPTS : 2))
          this.#failUnanswered(outcome.cause);
      } else if (outcome.response.ok || outcome.response.status === 416) {
        this.#shortcut = outcome.url.href === this.url.href ? undefined : outcome.url;
        this.#hasAnswered = true;
        return outcome.response;
      }
      const [isPassing, wait] = [!reply || PASSING.includes(reply.status), reply && retryAfter(reply)];
      if (reply) discard(reply);
      if (reply && (attempt >= MAX_ATTEMPTS || !(isPassing || shortcut) || (wait ?? 0) > LONGEST_WAIT_MS)) {
        const status = `${reply.status} ${reply.statusText}`.trim();
        fail(
          "IO",
          `${this.name} answered HTTP ${status}${attempt > 1 ? `, after ${attempt} tries` : ""}.${adviceOn(reply.status)}`,
        );
      }
      // An expired address often refuses without CORS headers, which looks like no answer at all.
      if (shortcut && !(reply && isPassing)) this.#shortcut = undefined;
      else await backOff(attempt, signal, wait);
    }
  }

  #failUnanswered(cause: unknown): never {
    if (cause instanceof TensorError) throw cause;
    const page = globalThis.location?.origin;
    const extra = this.network.headers.map(([name]) => `, ${name}`).join("");
    const cors =
      ` If the server is up, CORS is the likely cause: it must send "Access-Control-Allow-Origin: ${page}" (or *) and` +
      ` "Access-Control-Allow-Headers: Range${extra}", and should expose Content-Range and ETag.`;
    fail("IO", `No answer from ${this.name}: ${reasonOf(cause)}.${page && page !== this.url.origin ? cors : ""}`, {
      cause,
    });
  }

  async #fetch(
    url: URL,
    init: RequestInit,
    range: string | undefined,
    given?: HeadersInit,
  ): Promise<{ response: Response; url: URL }> {
    const headers = new Headers(given);
    if (range) headers.set("range", `bytes=${range}`);
    // Chrome's cache lets only one request for a URL through at a time.
    const { fetch: send = fetch } = this.network;
    const response = await send(url.href, { ...init, headers, cache: "no-store" });
    return { response, url: response.url ? new URL(response.url) : url };
  }

  /** `fetch` would carry the caller's headers along any redirect, so with those we follow by hand. */
  async #follow(first: URL, init: RequestInit, range: string | undefined): Promise<{ response: Response; url: URL }> {
    const { headers, origin } = this.network;
    for (let [url, hops] = [first, 0]; hops < MAX_REDIRECTS; hops++) {
      if (url.origin !== origin || headers.length === 0) return this.#fetch(url, init, range);
      let reply = await this.#fetch(url, { ...init, redirect: "manual" }, range, headers);
      let next =
        reply.response.status >= 300 && reply.response.status < 400 ? reply.response.headers.get("location") : null;
      if (reply.response.type === "opaqueredirect") {
        // A browser hides where it leads. It does drop Authorization between origins, so that one may go.
        reply = await this.#fetch(
          url,
          init,
          range,
          headers.filter(([name]) => name === "authorization"),
        );
        next = reply.url.origin === origin && reply.url.href !== url.href ? reply.url.href : null;
      }
      if (next === null) return reply;
      discard(reply.response);
      url = new URL(next, url);
    }
    fail("IO", `${this.name} redirects more than ${MAX_REDIRECTS} times.`);
  }
}
