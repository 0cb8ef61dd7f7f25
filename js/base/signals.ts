// Abort signals, followed without leaks.

type Reaction = (reason: unknown) => void;

/** One listener serves all who follow a signal, because Node warns of more than ten. */
const followers = new WeakMap<AbortSignal, { readonly reactions: Set<Reaction>; readonly listener: () => void }>();

export function checkSignal(signal: AbortSignal | undefined): void {
  if (signal?.aborted) throw signal.reason;
}

/** Reacts when the signal aborts, or now if it has. Returns the function that lets go of it. */
export function onAbort(signal: AbortSignal | undefined, react: Reaction): () => void {
  if (signal?.aborted) react(signal.reason);
  if (!signal || signal.aborted) return () => undefined;
  const { reactions, listener } = followers.get(signal) ?? {
    reactions: new Set<Reaction>(),
    listener: (): void => reactions.forEach((reaction) => reaction(signal.reason)),
  };
  followers.set(signal, { reactions, listener });
  if (reactions.size === 0) signal.addEventListener("abort", listener);
  reactions.add(react);
  return () => {
    if (reactions.delete(react) && reactions.size === 0) signal.removeEventListener("abort", listener);
  };
}

/** Settles as `work` does, or at once when the signal aborts. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  let release: () => void;
  return new Promise<T>((resolve, reject) => {
    release = onAbort(signal, reject);
    work.then(resolve, reject);
  }).finally(() => release());
}

export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  let timer: ReturnType<typeof setTimeout>;
  return abortable(new Promise<void>((resolve) => (timer = setTimeout(resolve, ms))), signal).finally(() =>
    clearTimeout(timer),
  );
}

/** Also aborts with the signals that it follows. Unlike `AbortSignal.any`, it can let go of them. */
export class Stopper {
  readonly #controller = new AbortController();
  readonly #releases = new Map<AbortSignal | undefined, () => void>();
  readonly signal = this.#controller.signal;

  follow(signal: AbortSignal | undefined): this {
    const abort = (reason: unknown): void => this.abort(reason);
    if (!this.#releases.has(signal)) this.#releases.set(signal, onAbort(signal, abort));
    return this;
  }

  abort(reason?: unknown): void {
    this.#controller.abort(reason);
  }

  release(): void {
    for (const release of this.#releases.values()) release();
  }
}
