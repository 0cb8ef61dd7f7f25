// Interleaved timing: every contender runs once per round, so that all meet the same machine.

/** Median milliseconds by contender. */
export type Times = Record<string, number>;

export interface Row {
  readonly name: string;
  readonly times: Times;
  /** Anything else that the table shows. */
  readonly facts?: Record<string, number>;
}

export type Contenders = Record<string, (() => unknown) | undefined>;

const WARM_UP_ROUNDS = 2;

export function median(samples: number[]): number {
  return samples.sort((a, b) => a - b)[samples.length >> 1] ?? NaN;
}

/**
 * `check` sees each contender's first and last result, outside the timed part. Where they make
 * large arrays, `collects` frees those between turns, so that nobody pays for the one before.
 */
export async function race(
  contenders: Contenders,
  rounds: number,
  check: (name: string, result: unknown) => void,
  collects = false,
): Promise<Times> {
  const entries = Object.entries(contenders).flatMap(([name, run]) =>
    run ? [{ name, run, samples: [] as number[] }] : [],
  );
  for (let round = -WARM_UP_ROUNDS; round < rounds; round++) {
    for (const { name, run, samples } of entries) {
      if (collects) (globalThis as { gc?: () => void }).gc?.();
      await new Promise((resolve) => setTimeout(resolve, 5));
      const start = performance.now();
      const result = await run();
      if (round >= 0) samples.push(performance.now() - start);
      if (round === -WARM_UP_ROUNDS || round === rounds - 1) check(name, result);
    }
  }
  return Object.fromEntries(entries.map(({ name, samples }) => [name, median(samples)]));
}

export function ensure(condition: boolean, what: string): void {
  if (!condition) throw new Error(`Wrong result: ${what}`);
}

export function ensureSameBits(actual: unknown, expected: ArrayBufferView, what: string): void {
  const words = (view: ArrayBufferView): Int32Array =>
    new Int32Array(view.buffer, view.byteOffset, view.byteLength / 4);
  const [found, wanted] = [words(actual as ArrayBufferView), words(expected)];
  let same = 0;
  while (same < wanted.length && found[same] === wanted[same]) same++;
  ensure(same === wanted.length && found.length === wanted.length, `${what} differs at word ${same}`);
}
