// The arrays that the core reads from and writes to while it runs.

/** Fetched bytes, and where they start in their input. */
export interface Piece {
  readonly start: number;
  readonly bytes: Uint8Array;
}

/** An input, whole or as ascending pieces. */
export type Resident = Uint8Array | readonly Piece[];

/** An array to fill, or a list to which each write is added. */
export type Output = Uint8Array | Uint8Array[];

/** Up to this length a loop beats making a view. */
const SHORT_COPY = 16;

function pieceAt(pieces: readonly Piece[], offset: number): Piece | undefined {
  let [low, high] = [0, pieces.length];
  while (high - low > 1) {
    const middle = (low + high) >>> 1;
    if ((pieces[middle] as Piece).start <= offset) low = middle;
    else high = middle;
  }
  return pieces[low];
}

/** `| 0` keeps the engine in 32-bit integers, which the numbers from WebAssembly do not start as. */
function gatherWords(source: DataView, stride: number, target: Int32Array, start: number, count: number): void {
  const step = stride | 0;
  for (let at = start | 0, end = (start + count) | 0, from = 0; at < end; at = (at + 1) | 0, from = (from + step) | 0) {
    target[at] = source.getInt32(from, true);
  }
}

/** No method throws. Each returns false if an array has become too short, as by being detached. */
export class Host {
  #start = 0;
  #words: Int32Array | undefined;

  constructor(
    readonly inputs: ReadonlyMap<number, Resident>,
    readonly outputs: readonly Output[] = [],
  ) {}

  /** A host with one input, in slot 0. */
  static of(input: Resident, ...outputs: Output[]): Host {
    return new Host(new Map<number, Resident>().set(0, input), outputs);
  }

  read(slot: number, offset: number, into: Uint8Array): boolean {
    return this.#transfer(slot, offset, into.length, into, 0);
  }

  write(output: number, offset: number, bytes: Uint8Array): boolean {
    const target = this.outputs[output];
    if (Array.isArray(target)) return target.push(bytes.slice()) > 0;
    if (target === undefined || offset + bytes.length > target.length) return false;
    target.set(bytes, offset);
    return true;
  }

  copy(slot: number, offset: number, length: number, outputOffset: number): boolean {
    const target = this.#target(outputOffset + length);
    return target !== undefined && this.#transfer(slot, offset, length, target, outputOffset);
  }

  copyWords(slot: number, offset: number, stride: number, count: number, outputOffset: number): boolean {
    const target = this.#target(outputOffset + 4 * count);
    const span = stride * (count - 1) + 4;
    const source = this.#source(slot, offset, span);
    if (!target || !source) return false;
    const view = new DataView(source.buffer, source.byteOffset + offset - this.#start, span);
    // A caller's `out` and our own arrays are aligned. The source may not be.
    this.#words ??= new Int32Array(target.buffer, target.byteOffset, Math.floor(target.length / 4));
    gatherWords(view, stride, this.#words, outputOffset / 4, count);
    return true;
  }

  #target(end: number): Uint8Array | undefined {
    const target = this.outputs[0];
    return target instanceof Uint8Array && end <= target.length ? target : undefined;
  }

  /** The array that holds a range. Where it starts in its input is left in `#start`. */
  #source(slot: number, offset: number, length: number): Uint8Array | undefined {
    const input = this.inputs.get(slot);
    const piece = input instanceof Uint8Array ? undefined : input && pieceAt(input, offset);
    const bytes = input instanceof Uint8Array ? input : piece?.bytes;
    this.#start = piece?.start ?? 0;
    return bytes && offset >= this.#start && offset - this.#start + length <= bytes.length ? bytes : undefined;
  }

  #transfer(slot: number, offset: number, length: number, target: Uint8Array, at: number): boolean {
    if (length === 0) return true;
    const source = this.#source(slot, offset, length);
    if (!source) return false;
    const from = offset - this.#start;
    if (length <= SHORT_COPY) for (let i = 0; i < length; i++) target[at + i] = source[from + i] as number;
    else target.set(length === source.length ? source : source.subarray(from, from + length), at);
    return true;
  }
}
