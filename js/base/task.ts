import { optional, optionsOf, refuse } from "./arguments.js";
import { abortable, checkSignal } from "./signals.js";
import { isTurnOver, nextTurn } from "./turns.js";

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

/** @internal */
export function signalOf(options: TaskOptions | undefined): AbortSignal | undefined {
  const { signal } = optionsOf(options);
  const isValid = signal === undefined || typeof signal?.addEventListener === "function";
  return isValid ? signal : refuse("signal", "an AbortSignal", signal);
}

/** @internal What all the parts of one call share. */
export interface Call extends TaskOptions {
  total: number;
  done: number;
  /** Whether a later call is likely to read some of the same bytes, so that those of a slow source are kept. */
  keepsReads?: boolean;
}

/** @internal One call, or a share of it: its signal and its progress. */
export class Task {
  private constructor(
    /** The same object for every share of one call. */
    readonly call: Call,
    private readonly from: number,
    private readonly to: number,
  ) {}

  static start(options: TaskOptions | undefined, total: number): Task {
    const signal = signalOf(options);
    const onProgress = optional("onProgress", options?.onProgress, "function");
    const task = new Task({ signal, onProgress, total, done: -1 }, 0, 1);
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
    checkSignal(this.call.signal);
  }

  /**
   * To be awaited between steps. Most of the time there is nothing to wait for. Concurrent calls share one turn
   * only if each asks until it gets `undefined`, and then takes its step without another `await`.
   */
  pause(): Promise<void> | undefined {
    this.check();
    return isTurnOver() ? abortable(nextTurn(), this.signal) : undefined;
  }
}
