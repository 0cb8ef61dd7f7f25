// The ZIP container of an `.npz` archive, and the names of its entries.
import { chunksOf } from "../base/streams.js";

interface Named {
  readonly id: number;
  readonly name: string;
  readonly scope: { readonly length: number };
}

/** With a suffix and in UTF-8, this stays within the 255 bytes that file systems allow. */
const MAX_NAME_BYTES = 230;
/** At three bytes each, this stays within the 16 bits that ZIP has for a name's length. */
const MAX_EXACT_CHARACTERS = 20_000;
/** Empty, absolute, on a drive, through `..`, or with a NUL, at which readers cut a name. */
const UNSAFE_PATH = /^$|^[\\/]|^[a-z]:|(^|[\\/])\.\.[ .]*[\\/]|\0/i;

/** The count of entries in the classic end record that means "see the ZIP64 record". */
const MAX_CLASSIC_ENTRIES = 0xffff;
const END_RECORD_BYTES = 22;

/** A name that unpacks to one file in the current folder, on any system. */
function safeName({ name, id }: Named): string {
  const safe = name
    .replace(/[\\/:*?"<>|\p{Cc}]/gu, "_")
    .replace(/^\.|\.(?=\.)|\.(?=npy$)/g, "_")
    .replace(/^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))/i, "_");
  const { read } = new TextEncoder().encodeInto(safe, new Uint8Array(MAX_NAME_BYTES));
  return safe.slice(0, read) || `tensor_${id}`;
}

/** Unique. A name that needs no change is the first to keep it. */
export function entryNames<T extends Named>(tensors: readonly T[]): Map<T, string> {
  const [names, copies] = [new Map<T, string>(), new Map<string, number>()];
  const claim = (tensor: T, name: string): boolean => {
    // NumPy would answer the key "w.npy" with the file of "w".
    const isShadowed = copies.has(`${name}.npy`) || copies.has(name.replace(/\.npy$/, ""));
    if (isShadowed || copies.has(name)) return false;
    copies.set(name, 1);
    return Boolean(names.set(tensor, name));
  };
  const stemOf = (tensor: T): string =>
    tensor.name.length <= MAX_EXACT_CHARACTERS && !UNSAFE_PATH.test(tensor.name) ? tensor.name : safeName(tensor);
  const unchanged = tensors.filter((tensor) => stemOf(tensor) === tensor.name);
  for (const tensor of unchanged.sort((a, b) => a.scope.length - b.scope.length)) claim(tensor, tensor.name);
  for (const tensor of tensors.filter((tensor) => !names.has(tensor))) {
    const stem = stemOf(tensor);
    for (let name = stem; !claim(tensor, name);) {
      const copy = (copies.get(stem) ?? 1) + 1;
      copies.set(stem, copy);
      name = `${stem}_${copy}`;
    }
  }
  return names;
}

/** The ZIP64 end record and its locator (APPNOTE 4.3.14 and 4.3.15). */
function zip64End(count: number, directoryOffset: number, directoryBytes: number): Uint8Array {
  const record = new DataView(new ArrayBuffer(76));
  const words = { 0: 0x06064b50, 4: 44, 12: 0x002d032d, 56: 0x07064b50, 72: 1 };
  const longs = { 24: count, 32: count, 40: directoryBytes, 48: directoryOffset, 64: directoryOffset + directoryBytes };
  for (const [at, value] of Object.entries(words)) record.setUint32(Number(at), value, true);
  for (const [at, value] of Object.entries(longs)) record.setBigUint64(Number(at), BigInt(value), true);
  return new Uint8Array(record.buffer);
}

/** An archive of `count` files. */
export async function* zip(
  files: Iterable<{ name: string; input: AsyncIterable<Uint8Array> }>,
  count: number,
): AsyncGenerator<Uint8Array> {
  // Evaluated only now, because it needs globals that not every host has.
  const { makeZip } = await import("client-zip");
  let written = 0;
  for await (const chunk of chunksOf(makeZip(files))) {
    // client-zip writes the ZIP64 record for a large archive, but not for one of many entries.
    if (count >= MAX_CLASSIC_ENTRIES && chunk.length === END_RECORD_BYTES) {
      const end = new DataView(chunk.buffer, chunk.byteOffset);
      const [directoryBytes, directoryOffset] = [end.getUint32(12, true), end.getUint32(16, true)];
      if (end.getUint32(0, true) === 0x06054b50 && directoryOffset + directoryBytes === written)
        yield zip64End(count, directoryOffset, directoryBytes);
    }
    written += chunk.length;
    yield chunk;
  }
}
