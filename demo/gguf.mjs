// Writes a small GGUF file for the viewer's samples, without using the package.

const ALIGNMENT = 32;
const BLOCK = 32;
const TYPE_IDS = { F32: 0, Q4_0: 2, Q8_0: 8 };
const STRING_TYPE = 8;

const bytesOf = (/** @type {ArrayBufferView} */ view) => Buffer.from(view.buffer, view.byteOffset, view.byteLength);
const u32 = (/** @type {number} */ value) => bytesOf(Uint32Array.of(value));
const u64 = (/** @type {number} */ value) => bytesOf(BigUint64Array.of(BigInt(value)));
const string = (/** @type {string} */ text) => Buffer.concat([u64(Buffer.byteLength(text)), Buffer.from(text)]);
const padded = (/** @type {Buffer} */ bytes) => Buffer.concat([bytes], Math.ceil(bytes.length / ALIGNMENT) * ALIGNMENT);

/**
 * A float16 scale that makes the largest magnitude the code `most`, and the codes. A NaN makes the scale NaN.
 * @param {Float32Array} block
 * @param {number} most
 */
function rounded(block, most) {
  const scale = Math.max(...block.map(Math.abs)) / most;
  const bits = Number.isNaN(scale) ? 0x7e00 : bytesOf(Float32Array.of(scale * 2 ** -112)).readUInt32LE() >>> 13;
  return { scale: bytesOf(Uint16Array.of(bits)), codes: Int8Array.from(block, (value) => Math.round(value / scale)) };
}

/** @type {Record<keyof typeof TYPE_IDS, (block: Float32Array) => Uint8Array[]>} */
const ENCODERS = {
  F32: (block) => [bytesOf(block)],
  Q4_0(block) {
    const { scale, codes } = rounded(block, 7);
    return [scale, Uint8Array.from({ length: 16 }, (_, i) => (codes[i] ?? 0) + 8 + 16 * ((codes[i + 16] ?? 0) + 8))];
  },
  Q8_0(block) {
    const { scale, codes } = rounded(block, 127);
    return [scale, bytesOf(codes)];
  },
};

/**
 * @param {{ name: string, type: keyof typeof TYPE_IDS, shape: number[], values: Float32Array }[]} tensors
 * @param {Record<string, string>} properties
 */
export function encodeGguf(tensors, properties) {
  const entries = Object.entries(properties);
  const header = [Buffer.from("GGUF"), u32(3), u64(tensors.length), u64(entries.length)];
  for (const [key, value] of entries) header.push(string(key), u32(STRING_TYPE), string(value));
  let data = Buffer.alloc(0);
  for (const { name, type, shape, values } of tensors) {
    header.push(
      string(name),
      u32(shape.length),
      ...[...shape].reverse().map(u64),
      u32(TYPE_IDS[type]),
      u64(data.length),
    );
    const blocks = Array.from({ length: values.length / BLOCK }, (_, i) => values.subarray(i * BLOCK, (i + 1) * BLOCK));
    data = padded(Buffer.concat([data, ...blocks.flatMap(ENCODERS[type])]));
  }
  return Buffer.concat([padded(Buffer.concat(header)), data]);
}
