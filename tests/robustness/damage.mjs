// Random damage to a file: to its bytes, or to one field with the lengths around it corrected.
import { field, int, join } from "../support/protobuf.mjs";

/** Many lie where 32-bit arithmetic or a JavaScript number gives out. */
function edgeNumber(below) {
  const powers = [below(64), 16, 29, 30, 31, 32, 53, 63];
  return [below(34), below(34), -1 - below(4), 2n ** BigInt(powers[below(8)]) + BigInt(below(3) - 1)][below(4)];
}

/** The fields of a message, or nothing if it is none. */
function fieldsOf(bytes) {
  let at = 0;
  const next = () => {
    for (let value = 0, unit = 1; ; unit *= 128) {
      const byte = bytes[at++];
      value += (byte % 128) * unit;
      if (!(byte > 127)) return value;
    }
  };
  const fields = [];
  while (at < bytes.length) {
    const [start, tag] = [at, next()];
    const length = tag % 8 === 2 ? next() : tag % 8 === 0 ? 0 * next() : { 1: 8, 5: 4 }[tag % 8];
    if (!(tag >= 8 && tag < 2 ** 32 && at + length <= bytes.length)) return [];
    fields.push({ number: tag >>> 3, isDelimited: tag % 8 === 2, start, body: at, end: (at += length) });
  }
  return fields;
}

function damageBytes(bytes, below) {
  const at = below(bytes.length + 1);
  const [head, tail] = [bytes.subarray(0, at), bytes.subarray(at)];
  return [
    () => head,
    () => join(head, below(256), tail),
    () => join(head, tail.subarray(1 + below(8))),
    () => join(head, tail.subarray(0, below(32)), tail),
    () => join(head, tail[0] ^ (1 << below(8)), tail.subarray(1)),
    () => join(head, [0, 127, 128, 255][below(4)], tail.subarray(1)),
  ][below(6)]();
}

function damageField(bytes, below) {
  const fields = fieldsOf(bytes);
  if (fields.length === 0) return damageBytes(bytes, below);
  // The longer of two picks, since the graph is one field among several short ones.
  const [first, second] = [fields[below(fields.length)], fields[below(fields.length)]];
  const { number, isDelimited, start, body, end } =
    first.end - first.start > second.end - second.start ? first : second;
  const whole = bytes.subarray(start, end);
  const changed = () =>
    isDelimited ? field(number, damageField(bytes.subarray(body, end), below)) : int(number, edgeNumber(below));
  const replacement = [[], [whole, whole], [whole, int(1 + below(15), edgeNumber(below))]][below(16)] ?? changed();
  return join(bytes.subarray(0, start), replacement, bytes.subarray(end));
}

export function damage(bytes, random) {
  const below = (bound) => random.int(0, bound - 1);
  for (let left = 1 + (below(3) === 0 ? below(4) : 0); left > 0; left--) {
    bytes = (below(4) === 0 ? damageBytes : damageField)(bytes, below);
  }
  return bytes;
}
