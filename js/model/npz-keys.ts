// The keys of an `.npz` archive, which are also the names of its files.
import type { TensorInfo } from "./info.js";

/** With a suffix and in UTF-8, this stays within the 255 bytes that file systems allow. */
const MAX_NAME_BYTES = 230;
/** At three bytes each, this stays within the 16 bits that ZIP has for a name's length. */
const MAX_EXACT_CHARACTERS = 20_000;
/** Empty, absolute, on a drive, through `..`, or with a NUL, at which readers cut a name. */
const UNSAFE_PATH = /^$|^[\\/]|^[a-z]:|(^|[\\/])\.\.[ .]*[\\/]|\0/i;

/** A name that unpacks to one file in the current folder, on any system. */
function safeName({ name, id }: TensorInfo): string {
  const safe = name
    .replace(/[\\/:*?"<>|\p{Cc}]/gu, "_")
    .replace(/^\.|\.(?=\.)|\.(?=npy$)/g, "_")
    .replace(/^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))/i, "_");
  const { read } = new TextEncoder().encodeInto(safe, new Uint8Array(MAX_NAME_BYTES));
  return safe.slice(0, read) || `tensor_${id}`;
}

/** Unique. A name that needs no change is the first to keep it. */
export function npzKeys(tensors: readonly TensorInfo[]): Map<TensorInfo, string> {
  const [names, copies] = [new Map<TensorInfo, string>(), new Map<string, number>()];
  const claim = (tensor: TensorInfo, name: string): boolean => {
    // NumPy would answer the key "w.npy" with the file of "w".
    const isShadowed = copies.has(`${name}.npy`) || copies.has(name.replace(/\.npy$/, ""));
    if (isShadowed || copies.has(name)) return false;
    copies.set(name, 1);
    return Boolean(names.set(tensor, name));
  };
  const stemOf = (tensor: TensorInfo): string =>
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
