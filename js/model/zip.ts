// Writes a ZIP archive without compression, as a stream. Section numbers are those of PKWARE's APPNOTE.
import { concat } from "../base/bytes.js";

/** In a field of two or four bytes, the largest number means "see the ZIP64 record". */
const MAX_16 = 0xffff;
const MAX_32 = 0xffff_ffff;
const VERSION = 45;
const MADE_ON_UNIX = 0x300;
/** The checksum and the sizes follow the data, and names are UTF-8. */
const FLAGS = 0x0808;
/** 1 January 1980, as NumPy writes it, so that the same tensors give the same archive. */
const DATE = 0x21;
/** A regular file that its owner may write and anyone may read. */
const ATTRIBUTES = 0o100644 * 0x10000;

/** Fields of `width` bytes. A number past `most` is written as that. */
function littleEndian(width: number, numbers: number[], most = Infinity): Uint8Array {
  const bytes = new Uint8Array(width * numbers.length);
  return bytes.map((_, i) => Math.min(numbers[Math.floor(i / width)] as number, most) / 256 ** (i % width));
}

const u16 = (...numbers: number[]): Uint8Array => littleEndian(2, numbers, MAX_16);
const u32 = (...numbers: number[]): Uint8Array => littleEndian(4, numbers, MAX_32);
const u64 = (...numbers: number[]): Uint8Array => littleEndian(8, numbers);

const CRC_TABLE = /* @__PURE__ */ Int32Array.from({ length: 256 }, (_, crc) => {
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  return crc;
});

function crc32(bytes: Uint8Array, earlier: number): number {
  let crc = ~earlier;
  for (let i = 0; i < bytes.length; i++) crc = (crc >>> 8) ^ (CRC_TABLE[(crc ^ (bytes[i] as number)) & 0xff] as number);
  return ~crc >>> 0;
}

/** An entry of the central directory (4.3.12), with the ZIP64 field (4.5.3) for numbers that do not fit. */
function directoryEntry(name: Uint8Array, crc: number, size: number, offset: number): Uint8Array {
  const large = [size, size, offset].filter((number) => number >= MAX_32);
  const extra = concat(large.length > 0 ? [u16(1, 8 * large.length), u64(...large)] : []);
  const start = [u32(0x02014b50), u16(MADE_ON_UNIX | VERSION, VERSION, FLAGS, 0, 0, DATE), u32(crc, size, size)];
  return concat([...start, u16(name.length, extra.length, 0, 0, 0), u32(ATTRIBUTES, offset), name, extra]);
}

/** What follows the central directory (4.3.14 to 4.3.16). */
function endRecords(count: number, size: number, offset: number): Uint8Array {
  const end = [u32(0x06054b50), u16(0, 0, count, count), u32(size, offset), u16(0)];
  if (count < MAX_16 && size < MAX_32 && offset < MAX_32) return concat(end);
  const end64 = [u32(0x06064b50), u64(44), u16(VERSION, VERSION), u32(0, 0), u64(count, count, size, offset)];
  const locator = [u32(0x07064b50, 0), u64(offset + size), u32(1)];
  return concat([...end64, ...locator, ...end]);
}

export async function* zip(
  files: Iterable<{ name: string; content: AsyncIterable<Uint8Array> }>,
): AsyncGenerator<Uint8Array> {
  const directory: Uint8Array[] = [];
  let offset = 0;
  for (const file of files) {
    const name = new TextEncoder().encode(file.name);
    const header = concat([u32(0x04034b50), u16(VERSION, FLAGS, 0, 0, DATE), u32(0, 0, 0), u16(name.length, 0), name]);
    // A consumer may transfer a chunk, so each is measured before it is given.
    let [crc, size, framing] = [0, 0, header.length];
    yield header;
    for await (const chunk of file.content) {
      crc = crc32(chunk, crc);
      size += chunk.length;
      yield chunk;
    }
    const descriptor = concat([u32(0x08074b50, crc), size < MAX_32 ? u32(size, size) : u64(size, size)]);
    framing += descriptor.length;
    yield descriptor;
    directory.push(directoryEntry(name, crc, size, offset));
    offset += framing + size;
  }
  const entries = concat(directory);
  yield concat([entries, endRecords(directory.length, entries.length, offset)]);
}
