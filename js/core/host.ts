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

/** No method throws. Each returns false if an array has become too short, as by being detached. */
export class Host {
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
    const target = this.outputs[0];
    if (!(target instanceof Uint8Array) || outputOffset + length > target.length) return false;
    return this.#transfer(slot, offset, length, target, outputOffset);
  }

  #transfer(slot: number, offset: number, length: number, target: Uint8Array, at: number): boolean {
    if (length === 0) return true;
    let source = this.inputs.get(slot);
    if (!(source instanceof Uint8Array)) {
      const piece = source && pieceAt(source, offset);
      if (!piece) return false;
      source = piece.bytes;
      offset -= piece.start;
    }
    if (offset < 0 || offset + length > source.length) return false;
    if (length <= SHORT_COPY) for (let i = 0; i < length; i++) target[at + i] = source[offset + i] as number;
    else target.set(length === source.length ? source : source.subarray(offset, offset + length), at);
    return true;
  }
}
