// Sends the requests for one URL: follows redirects, keeps headers to their origin, and retries.
import { type Facts, fail, quote, TensorError } from "../base/errors.js";
import { abortable, checkSignal, onAbort, sleep, Stopper } from "../base/signals.js";
import { failOutage, safeReason, UNNEEDED, withoutSecrets } from "./file.js";

/** What all the URLs of one model share. */
export interface Network {
  readonly fetch?: typeof fetch;
  readonly headers: [name: string, value: string][];
  readonly stallMs: number;
  readonly onRateLimit?: (waitMs: number) => void;
  /** The one origin that gets the headers: the model's, or else that of the first side file. */
  origin?: string;
}

/** A successful reply, or a 416. */
export interface Reply {
  readonly status: number;
  readonly headers: Headers;
  /** Passes on the body's chunks until `take` has had enough. Throws a `Setback` if it breaks off. */
  receive(take: (chunk: Uint8Array) => boolean): Promise<void>;
}

/** Why an attempt failed, where another may succeed. */
export class Setback {
  constructor(
    readonly message: string,
    readonly facts?: Partial<Facts>,
    /** The reply, if its status is the trouble. */
    readonly refusal?: Response,
  ) {}
}

interface Answer {
  readonly response: Response;
  readonly url: URL;
}

const MAX_ATTEMPTS = 5;
/** Each of these takes `stallMs`. */
const MAX_STALLS = 3;
const MAX_REDIRECTS = 20;
const FIRST_WAIT_MS = 100;
const LONGEST_WAIT_MS = 10_000;
/** For a caller who is told of rate limits. The Hub's window is five minutes. */
const LONGEST_RATE_LIMIT_MS = 15 * 60_000;
const FIRST_RATE_LIMIT_MS = 1000;
const PASSING = [408, 429, 500, 502, 503, 504];
/** How often an address that a redirect led to is tried before one has served a second request. */
const SHORTCUT_TRIALS = 2;

const STALLED = { hint: "Try again, or allow it longer with stallMs.", option: "stallMs" };
const PRIVATE = { hint: "If it is private, pass an Authorization header.", option: "headers" };
const ADVICE: Record<number, Partial<Facts>> = { 401: PRIVATE, 403: PRIVATE, 404: { hint: "Check the address." } };

/** In milliseconds. Retry-After has seconds or a date, and the Hugging Face Hub sends RateLimit instead. */
function waitOf({ status, headers }: Response): number {
  const limit = (status === 429 && headers.get("ratelimit")) || "";
  const value = headers.get("retry-after") ?? (/\br=0; *t=(\d+)/.exec(limit) ?? /\bt=(\d+)/.exec(limit))?.[1] ?? "";
  return (/^\d+$/.test(value) ? 1000 * Number(value) : Date.parse(value) - Date.now()) || 0;
}

export class HttpClient {
  /** Without credentials or a query, which may hold secrets. */
  readonly name: string;
  /** For an address that looks like that of a file's page on the Hub. */
  readonly pageHint: string | undefined;
  /** Where the URL last led. Asking there saves a redirect, unless the address has expired or is for one range. */
  #shortcut: URL | undefined;
  #shortcutTrials = SHORTCUT_TRIALS;
  /** Off once `#resolve` has been tried, until an address serves a second request. */
  #mayResolve = true;
  #hasAnswered = false;

  constructor(
    private readonly url: URL,
    private readonly network: Network,
  ) {
    this.name = url.host ? `${url.origin}${url.pathname}` : `the ${url.protocol} URL`;
    this.pageHint = /.\/blob\/.+\//.test(url.pathname)
      ? "On the Hugging Face Hub, /blob/ is a file's page: write /resolve/ in its place."
      : undefined;
    network.origin ??= url.origin;
  }

  /** Has the next request start at the URL itself, which may lead elsewhere by now. */
  forgetShortcut(): void {
    this.#shortcut = undefined;
  }

  /** Gives what `use` makes of the reply. That may throw a `Setback`, to have the request sent again. */
  async send<T>(
    range: string | undefined,
    signal: AbortSignal | undefined,
    use: (reply: Reply) => Promise<T> | T,
    method = "GET",
  ): Promise<T> {
    for (let attempts = 0, stalls = 0, mayShorten = true; ;) {
      const shortcut = mayShorten && this.#shortcut && this.#shortcutTrials-- > 0 ? this.#shortcut : undefined;
      mayShorten = false;
      const stopper = new Stopper().follow(signal);
      let setback: Setback;
      try {
        return await this.#attempt(shortcut, { method, signal: stopper.signal }, range, stopper, use);
      } catch (error) {
        // An address that hangs is often given up by the caller first.
        if (shortcut === this.#shortcut && signal?.reason !== UNNEEDED) this.forgetShortcut();
        if (shortcut && signal?.aborted) this.#shortcutTrials++;
        checkSignal(signal);
        // What an old address sends may be a page that says so.
        if (!(error instanceof Setback || (shortcut && error instanceof TensorError))) throw error;
        setback = error instanceof Setback ? error : new Setback("");
      } finally {
        stopper.release();
      }
      const { message, facts, refusal } = setback;
      const isPassing = PASSING.includes(refusal?.status ?? 0);
      if (stopper.signal.aborted) stalls++;
      if (shortcut && !isPassing) {
        // An expired address often refuses without CORS headers, which looks like no answer at all.
        const hasServed = this.#shortcutTrials === Infinity;
        this.#shortcutTrials = Math.min(this.#shortcutTrials, SHORTCUT_TRIALS);
        if (!hasServed && stalls === 0) mayShorten = await this.#resolve(signal);
        continue;
      }
      if (refusal && !isPassing) fail("IO", message, facts);
      const onRateLimit = refusal?.status === 429 ? this.network.onRateLimit : undefined;
      const asked = refusal ? waitOf(refusal) : 0;
      // A first request that gets no answer is nearly always CORS or a wrong address, which waiting will not mend.
      const most = this.#hasAnswered || stalls > 0 ? MAX_ATTEMPTS : 2;
      const longest = onRateLimit ? LONGEST_RATE_LIMIT_MS : LONGEST_WAIT_MS;
      if (++attempts >= most || stalls >= MAX_STALLS || asked > longest) {
        const hint = `Try again ${asked > 0 ? `in ${Math.ceil(asked / 1000)} s` : "later"}.`;
        failOutage(message, refusal ? { ...facts, hint } : facts);
      }
      const backoff =
        onRateLimit && asked <= 0 ? FIRST_RATE_LIMIT_MS * 4 ** (attempts - 1) : FIRST_WAIT_MS * 2 ** (attempts - 1);
      onRateLimit?.(Math.max(asked, backoff));
      await sleep(Math.max(asked, backoff), signal);
    }
  }

  /**
   * The Hub binds the address that it gives to the request's range, and counts each request against a quota.
   * Asked without a range, it gives an address for all. Returns whether there is a new shortcut to try.
   */
  async #resolve(signal: AbortSignal | undefined): Promise<boolean> {
    if (!this.#mayResolve) return false;
    this.#mayResolve = false;
    const stopper = new Stopper().follow(signal);
    try {
      await this.#attempt(undefined, { method: "HEAD", signal: stopper.signal }, undefined, stopper, () =>
        this.forgetShortcut(),
      );
      this.#shortcutTrials = 1;
      return true;
    } catch {
      this.#mayResolve = signal?.aborted ?? false;
      checkSignal(signal);
      this.#shortcutTrials--;
      return false;
    } finally {
      stopper.release();
    }
  }

  async #attempt<T>(
    shortcut: URL | undefined,
    init: RequestInit,
    range: string | undefined,
    stopper: Stopper,
    use: (reply: Reply) => Promise<T> | T,
  ): Promise<T> {
    const [{ signal }, { stallMs }] = [stopper, this.network];
    let timer: ReturnType<typeof setTimeout> | undefined;
    const stall = (): void => stopper.abort(new Setback(`${this.name} sent nothing for ${stallMs} ms.`, STALLED));
    const watch = (): void => {
      clearTimeout(timer);
      timer = setTimeout(stall, stallMs);
    };
    let reader: ReadableStreamDefaultReader<Uint8Array> | undefined;
    // A caller's `fetch` may ignore the signal.
    const cancel = (): void => void reader?.cancel().catch(() => undefined);
    onAbort(signal, cancel);
    try {
      checkSignal(signal);
      watch();
      const { response, url } = await abortable(this.#follow(shortcut ?? this.url, init, range), signal).catch(
        (cause: unknown) => {
          checkSignal(signal);
          throw cause instanceof TensorError ? cause : this.#unanswered(cause);
        },
      );
      const { status, headers } = response;
      reader = response.body?.getReader();
      this.#hasAnswered = true;
      if (!response.ok && status !== 416) throw this.#refused(response);
      const receive: Reply["receive"] = async (take) => {
        for (;;) {
          watch();
          const next = await reader?.read().catch((cause: unknown) => {
            checkSignal(signal);
            const [reason, facts] = safeReason(cause);
            throw new Setback(`The reply of ${this.name} broke off: ${reason}.`, facts);
          });
          checkSignal(signal);
          if (!next?.value || !take(next.value)) return;
        }
      };
      const result = await use({ status, headers, receive });
      if (shortcut) [this.#shortcutTrials, this.#mayResolve] = [Infinity, true];
      else this.#shortcut ??= url.href === this.url.href.replace(/#.*/, "") ? undefined : url;
      return result;
    } finally {
      clearTimeout(timer);
      cancel();
    }
  }

  #refused(response: Response): Setback {
    const { status, statusText, headers } = response;
    // The Hub says here that a model is gated, for one.
    const reason = withoutSecrets(headers.get("x-error-message") ?? "");
    const advice = this.pageHint ? { hint: this.pageHint } : ADVICE[status];
    const message = `${this.name} answered HTTP ${`${status} ${statusText}`.trim()}${reason && `: ${quote(reason)}`}.`;
    return new Setback(message, { ...advice, status }, response);
  }

  #unanswered(cause: unknown): Setback {
    const page = globalThis.location?.origin;
    const extra = this.network.headers.map(([name]) => `, ${name}`).join("");
    const cors =
      `If the server is up, CORS is the likely cause: it must send "Access-Control-Allow-Origin: ${page}" (or *) and` +
      ` "Access-Control-Allow-Headers: Range${extra}", and should expose Content-Range and ETag.`;
    const [reason, facts] = safeReason(cause);
    const advice = this.pageHint ? { hint: this.pageHint } : page && page !== this.url.origin ? { hint: cors } : {};
    return new Setback(`No answer from ${this.name}: ${reason}.`, { ...facts, ...advice, status: 0 });
  }

  async #fetch(url: URL, init: RequestInit, range: string | undefined, given?: HeadersInit): Promise<Answer> {
    const headers = new Headers(given);
    if (range) headers.set("range", `bytes=${range}`);
    // Chrome's cache lets only one request for a URL through at a time.
    const { fetch: send = fetch } = this.network;
    const response = await send(url.href, { ...init, headers, cache: "no-store" });
    return { response, url: response.url ? new URL(response.url) : url };
  }

  /** `fetch` would carry the caller's headers along any redirect, so with those we follow by hand. */
  async #follow(first: URL, init: RequestInit, range: string | undefined): Promise<Answer> {
    const { headers, origin } = this.network;
    for (let [url, hops] = [first, 0]; hops < MAX_REDIRECTS; hops++) {
      if (url.origin !== origin || headers.length === 0) return this.#fetch(url, init, range);
      let reply = await this.#fetch(url, { ...init, redirect: "manual" }, range, headers);
      let next =
        reply.response.status >= 300 && reply.response.status < 400 ? reply.response.headers.get("location") : null;
      if (reply.response.type === "opaqueredirect") {
        // A browser hides where it leads. It does drop Authorization between origins, so that one may go.
        const authorization = headers.filter(([name]) => name === "authorization");
        reply = await this.#fetch(url, init, range, authorization);
        next = reply.url.origin === origin && reply.url.href !== url.href ? reply.url.href : null;
      }
      if (next === null) return reply;
      reply.response.body?.cancel().catch(() => undefined);
      url = new URL(next, url);
    }
    fail("IO", `${this.name} redirects more than ${MAX_REDIRECTS} times.`);
  }
}
