import { optional, optionsOf, refuse } from "./arguments.js";

/** How far a call has come, in bytes of stored data. `done` never falls, and ends at `total`. */
export interface Progress {
  readonly done: number;
  readonly total: number;
}

/** What every long call takes. */
export interface TaskOptions {
  /** Stops the call, which then rejects with the signal's reason. The model stays usable. */
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

/** The longest that work holds the thread before timers, input and abort signals get a turn. */
const TURN_MS = 30;

/** Shared by all tasks, because a loop over many short calls would starve the thread just as well. */
let turnStart = 0;

function nextTurn(): Promise<void> {
  return new Promise((resolve) => {
    // A hidden tab slows timers to one a second, but not messages. jsdom and Next.js's Edge runtime lack those.
    try {
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = (): void => {
        port1.close();
        resolve();
      };
      port2.postMessage(0);
    } catch {
      setTimeout(resolve);
    }
  });
}

/** @internal Settles as `work` does, or at once when the signal aborts. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    void work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/** @internal */
export function signalOf(options: TaskOptions | undefined): AbortSignal | undefined {
  const { signal } = optionsOf(options);
  const isValid = signal === undefined || typeof signal?.addEventListener === "function";
  return isValid ? signal : refuse("signal", "an AbortSignal", signal);
}

/** What all the parts of one call share. */
interface Call extends TaskOptions {
  total: number;
  done: number;
  scratch?: Uint8Array;
}

/** @internal One call, or a share of it: its signal, its progress and its memory for fetching. */
export class Task {
  private constructor(
    private readonly call: Call,
    private readonly from: number,
    private readonly to: number,
  ) {}

  static start(options: TaskOptions | undefined, total: number): Task {
    const [signal, { onProgress }] = [signalOf(options), optionsOf(options)];
    const task = new Task(
      { signal, onProgress: optional("onProgress", onProgress, "function"), total, done: -1 },
      0,
      1,
    );
    task.check();
    return task;
  }

  get signal(): AbortSignal | undefined {
    return this.call.signal;
  }

  /** For a call that learns its size only after it has started. */
  set total(total: number) {
    this.call.total = total;
  }

  /** The share of this task from `from` to `to`. */
  part(from: number, to: number): Task {
    const width = this.to - this.from;
    return new Task(this.call, this.from + from * width, to === 1 ? this.to : this.from + to * width);
  }

  /** A share for each item, in proportion to its weight. */
  *split<T>(items: readonly T[], weight: (item: T) => number): Generator<[T, Task]> {
    // Every item counts a little, so that many empty ones still make progress.
    const total = items.reduce((sum, item) => sum + weight(item) + 1, 0);
    let done = 0;
    for (const item of items) {
      const from = done / total;
      done += weight(item) + 1;
      yield [item, this.part(from, done / total)];
    }
  }

  report(share: number): void {
    const { onProgress, done: before } = this.call;
    if (!onProgress) return;
    const total = Math.max(1, this.call.total);
    const done = Math.floor((share === 1 ? this.to : this.from + share * (this.to - this.from)) * total);
    if (done > before) onProgress({ done: (this.call.done = done), total });
    this.check();
  }

  check(): void {
    if (this.call.signal?.aborted) throw this.call.signal.reason;
  }

  /** To be awaited between steps. Most of the time there is nothing to wait for. */
  pause(): Promise<void> | undefined {
    this.check();
    if (performance.now() - turnStart < TURN_MS) return undefined;
    return nextTurn().then(() => {
      turnStart = performance.now();
      this.check();
    });
  }

  /** Memory that is reused from one step to the next. */
  scratch(length: number): Uint8Array {
    if (!this.call.scratch || this.call.scratch.length < length) this.call.scratch = new Uint8Array(length);
    return this.call.scratch;
  }
}
