// Unpacks the inlined WebAssembly. LZMA makes it a fifth smaller than a server's gzip would, and hosts
// offer no decompressor that is synchronous. This reads what tools/wasm-tool writes and nothing else:
// a raw stream of known length, with lc = 3, lp = 0 and pb = 0. The names are those of LZMA's specification.

/** Each bit is coded with an adaptive probability of being 0, in units of 1/2048. */
const probabilities = (count: number): Uint16Array => new Uint16Array(count).fill(1024);

/** Flipping this bit makes a signed comparison an unsigned one. */
const SIGN = 1 << 31;

class RangeDecoder {
  // Both are unsigned, but held as int32, which engines keep in registers.
  private range = -1;
  private code = 0;
  private position = 0;

  constructor(private readonly input: string) {
    while (this.position < 5) this.code = (this.code << 8) | input.charCodeAt(this.position++);
  }

  /** Splits the range at `bound`, and says which side the code is on. */
  private split(bound: number, rest: number): number {
    const bit = (this.code ^ SIGN) < (bound ^ SIGN) ? 0 : 1;
    if (bit) this.code = (this.code - bound) | 0;
    this.range = bit ? rest : bound;
    if (this.range >>> 24 === 0) {
      this.range <<= 8;
      this.code = (this.code << 8) | this.input.charCodeAt(this.position++);
    }
    return bit;
  }

  bit(model: Uint16Array, index: number): number {
    const probability = model[index] as number;
    const bound = Math.imul(this.range >>> 11, probability);
    const bit = this.split(bound, (this.range - bound) | 0);
    model[index] = bit ? probability - (probability >> 5) : probability + ((2048 - probability) >> 5);
    return bit;
  }

  /** Bits that are as likely 0 as 1. */
  direct(count: number): number {
    let value = 0;
    while (count--) value = (value << 1) | this.split(this.range >>> 1, this.range >>> 1);
    return value;
  }

  /** A number, highest bit first. The bits so far select the next one's probability. */
  tree(model: Uint16Array, offset: number, bits: number): number {
    let node = 1;
    while (node >> bits === 0) node = (node << 1) | this.bit(model, offset + node);
    return node - (1 << bits);
  }

  /** The same, lowest bit first. */
  reverseTree(model: Uint16Array, offset: number, bits: number): number {
    const forward = this.tree(model, offset, bits);
    let value = 0;
    for (let bit = 0; bit < bits; bit++) value = (value << 1) | ((forward >> bit) & 1);
    return value;
  }

  /** A byte just after a match. Until the two differ, the byte that would have extended the match predicts it. */
  matchedLiteral(model: Uint16Array, offset: number, predicted: number): number {
    let node = 1;
    for (let agrees = true; node < 256; predicted <<= 1) {
      const expected = (predicted >> 7) & 1;
      const bit = this.bit(model, offset + node + (agrees ? (1 + expected) << 8 : 0));
      agrees &&= bit === expected;
      node = (node << 1) | bit;
    }
    return node - 256;
  }

  /** The length of a match: 2 to 9, 10 to 17, or 18 to 273. */
  length(model: Uint16Array): number {
    if (!this.bit(model, 0)) return 2 + this.tree(model, 8, 3);
    return this.bit(model, 1) ? 18 + this.tree(model, 256, 8) : 10 + this.tree(model, 16, 3);
  }

  /** How far back a match starts, less one. A slot gives its two highest bits and the number of the others. */
  distance(slots: Uint16Array, lowBits: Uint16Array, length: number): number {
    const slot = this.tree(slots, Math.min(length - 2, 3) << 6, 6);
    if (slot < 4) return slot;
    const bits = (slot >> 1) - 1;
    const base = (2 | (slot & 1)) << bits;
    if (slot < 14) return base + this.reverseTree(lowBits, base, bits);
    return base + (this.direct(bits - 4) << 4) + this.reverseTree(lowBits, 128, 4);
  }
}

/** @internal */
export function decompress(base64: string, byteLength: number): Uint8Array<ArrayBuffer> {
  const decoder = new RangeDecoder(atob(base64));
  const output = new Uint8Array(byteLength);
  const [isMatch, isRep, isRep0Long] = [probabilities(12), probabilities(12), probabilities(12)];
  const [literals, whichRep] = [probabilities(8 * 768), probabilities(3 * 12)];
  const [lengths, repLengths] = [probabilities(512), probabilities(512)];
  const [slots, lowBits] = [probabilities(256), probabilities(144)];
  /** The last four distances, newest first. A "rep" is a match at one of them. */
  const recent = new Int32Array(4);
  /** Stands for the kinds of the last few items. It is below 7 after a literal. */
  let state = 0;

  for (let end = 0; end < byteLength; ) {
    let distance = recent[0] as number;
    if (!decoder.bit(isMatch, state)) {
      const offset = end && ((output[end - 1] as number) >> 5) * 768;
      output[end] =
        state < 7
          ? decoder.tree(literals, offset, 8)
          : decoder.matchedLiteral(literals, offset, output[end - distance - 1] as number);
      end++;
      state = state < 4 ? 0 : state - (state < 10 ? 3 : 6);
      continue;
    }
    let length: number;
    let age = 0;
    if (decoder.bit(isRep, state)) {
      while (age < 3 && decoder.bit(whichRep, 12 * age + state)) age++;
      const isOneByte = age === 0 && !decoder.bit(isRep0Long, state);
      length = isOneByte ? 1 : decoder.length(repLengths);
      distance = recent[age] as number;
      state = state >= 7 ? 11 : isOneByte ? 9 : 8;
    } else {
      age = 3;
      length = decoder.length(lengths);
      distance = decoder.distance(slots, lowBits, length);
      state = state >= 7 ? 10 : 7;
    }
    for (; age > 0; age--) recent[age] = recent[age - 1] as number;
    recent[0] = distance;
    for (; length > 0; length--, end++) output[end] = output[end - distance - 1] as number;
  }
  return output;
}
