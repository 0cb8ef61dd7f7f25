import assert from "node:assert/strict";
import zlib from "node:zlib";
import { collect } from "./assertions.mjs";
import { join } from "./protobuf.mjs";

/** The files of an uncompressed ZIP, by its central directory. */
export async function unzip(stream) {
  const zip = Buffer.from(join(await collect(stream)));
  const files = [];
  for (let at = zip.readUInt32LE(zip.length - 6); zip.readUInt32LE(at) === 0x02014b50;) {
    const [nameLength, local] = [zip.readUInt16LE(at + 28), zip.readUInt32LE(at + 42)];
    const start = local + 30 + zip.readUInt16LE(local + 26) + zip.readUInt16LE(local + 28);
    const bytes = zip.subarray(start, start + zip.readUInt32LE(at + 24));
    assert.equal(zip.readUInt32LE(at + 16), zlib.crc32(bytes));
    const name = zip.toString("utf8", at + 46, at + 46 + nameLength);
    assert.ok(name.length === nameLength || zip.readUInt16LE(at + 8) & 0x800, `${name} is not marked as UTF-8`);
    const dataStart = 10 + bytes.readUInt16LE(8);
    files.push({
      name,
      bytes,
      header: bytes.toString("latin1", 10, dataStart),
      data: new Uint8Array(bytes.subarray(dataStart)),
    });
    at += 46 + nameLength + zip.readUInt16LE(at + 30) + zip.readUInt16LE(at + 32);
  }
  return files;
}
