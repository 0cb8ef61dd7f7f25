/** Seeded pseudo-random numbers (mulberry32). `SEED` in the environment moves every test to other cases. */
export class Random {
  #state;

  constructor(seed) {
    this.#state = 0x1000193 * Number(process.env.SEED ?? 0);
    for (const character of String(seed)) this.#state = (Math.imul(this.#state, 31) + character.charCodeAt(0)) | 0;
  }

  /** From 0 up to 1. */
  float() {
    this.#state = (this.#state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(this.#state ^ (this.#state >>> 15), this.#state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  }

  /** Both ends included. */
  int(least, most) {
    return least + Math.floor(this.float() * (most - least + 1));
  }

  pick(choices) {
    return choices[this.int(0, choices.length - 1)];
  }

  list(length, make) {
    return Array.from({ length }, (_, i) => make(i));
  }

  ints(Values, length, least, most) {
    const values = new Values(length);
    for (let i = 0; i < length; i++) values[i] = this.int(least, most);
    return values;
  }

  bytes(length) {
    return this.ints(Uint8Array, length, 0, 255);
  }

  floats(length, least = -1, most = 1) {
    const values = new Float32Array(length);
    for (let i = 0; i < length; i++) values[i] = least + (most - least) * this.float();
    return values;
  }

  /** A valid slice of a shape: indices, whole axes, and ranges that may be open, negative, stepped or overshoot. */
  slice(shape) {
    return shape.slice(0, this.int(Math.min(1, shape.length), shape.length)).map((length) => {
      const kind = this.int(0, 5);
      if (kind === 0 || length === 0) return null;
      if (kind === 1) return this.int(-length, length - 1);
      const [start, stop] = [this.int(0, length >> 1), this.int((length >> 1) + 1, length + 2)];
      const step = this.pick([1, 1, 1, 2, 3, 17, this.int(1, length)]);
      return [this.pick([start, start, start - length, null]), this.pick([stop, stop, -1, null]), step];
    });
  }
}
