import { onAbort } from "../base/signals.js";

/** An amount that concurrent work shares, handed out in the order of asking. The last share may overdraw it. */
export class Budget {
  #used = 0;
  /** What is held by those who seem to have stopped, and no longer counts. */
  #writtenOff = 0;
  #waiting = 0;
  #lastInLine = Promise.resolve();
  #wake: (() => void) | undefined;

  /** If nothing is given back for `patienceMs`, what is out is written off. */
  constructor(
    private readonly limit: number,
    private readonly patienceMs?: number,
  ) {}

  get #isSpent(): boolean {
    return this.#used - this.#writtenOff >= this.limit;
  }

  get hasRoom(): boolean {
    return this.#waiting === 0 && !this.#isSpent;
  }

  takeNow(amount: number): void {
    this.#used += amount;
  }

  /** Most of the time there is nothing to wait for. After an abort nothing is taken. */
  take(amount: number, signal?: AbortSignal): Promise<void> | void {
    if (this.hasRoom) return this.takeNow(amount);
    this.#waiting++;
    return new Promise((resolve, reject) => {
      const release = onAbort(signal, reject);
      this.#lastInLine = this.#lastInLine.then(async () => {
        while (this.#isSpent && !signal?.aborted) await this.#change();
        this.#waiting--;
        release();
        if (!signal?.aborted) resolve(this.takeNow(amount));
      });
    });
  }

  give(amount: number): void {
    this.#used -= amount;
    this.#writtenOff = Math.min(this.#writtenOff, this.#used);
    this.#wake?.();
  }

  async #change(): Promise<void> {
    const writeOff = (): void => {
      this.#writtenOff = this.#used;
      this.#wake?.();
    };
    const timer = this.patienceMs && setTimeout(writeOff, this.patienceMs);
    await new Promise<void>((resolve) => (this.#wake = resolve));
    clearTimeout(timer);
  }
}
