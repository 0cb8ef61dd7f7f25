// Writes the protobuf wire format, well or badly. A message is the concatenation of its fields.

/** Joins strings, numbers (one byte each), byte arrays and nested lists of them. Skips what is undefined or false. */
export function join(...parts) {
  const pieces = parts.flat(Infinity).filter((part) => part !== undefined && part !== false);
  const bytesOf = (part) =>
    ArrayBuffer.isView(part)
      ? new Uint8Array(part.buffer, part.byteOffset, part.byteLength)
      : Buffer.from(typeof part === "number" ? [part] : part);
  return new Uint8Array(Buffer.concat(pieces.map(bytesOf)));
}

function pushVarint(bytes, value) {
  if (typeof value === "number" && value >= 0) {
    for (; value > 127; value = Math.floor(value / 128)) bytes.push(128 + (value % 128));
  } else {
    for (value = BigInt.asUintN(64, BigInt(value)); value > 127n; value >>= 7n) bytes.push(128 + Number(value & 127n));
  }
  bytes.push(Number(value));
}

export function varints(values) {
  const bytes = [];
  for (const value of values) pushVarint(bytes, value);
  return Uint8Array.from(bytes);
}

export const varint = (value) => varints([value]);
export const tag = (number, wireType) => varint(number * 8 + wireType);
export const int = (number, value) => join(tag(number, 0), varint(value));
export const float = (number, value) => join(tag(number, 5), Float32Array.of(value));
export const group = (number, ...parts) => join(tag(number, 3), parts, tag(number, 4));

/** A length-delimited field: a string, bytes, a message or a packed run. */
export function field(number, ...parts) {
  const body = join(parts);
  return join(tag(number, 2), varint(body.length), body);
}

export const hex = (bytes) => Buffer.from(join(bytes)).toString("hex");
export const contains = (bytes, part) => Buffer.from(bytes).includes(join(part));
