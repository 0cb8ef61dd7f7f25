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

/** A `.npy` file with this dictionary. */
export function npy(header, data) {
  const start = Buffer.from("\x93NUMPY\x01\0\0\0", "latin1");
  start.writeUInt16LE(header.length, 8);
  return join(start, Buffer.from(header), new Uint8Array(data.buffer));
}

/** A ZIP of files. One that has `deflated` data is stored as that, and one with a `size` claims it. */
export function zipOf(files) {
  const words = (...values) => new Uint8Array(Uint32Array.from(values).buffer);
  const [members, records] = [[], []];
  let offset = 0;
  for (const { name, bytes, deflated, size = bytes.length } of files) {
    const data = deflated ?? bytes;
    const facts = join(
      Uint8Array.of(20, 0, 0, 0, deflated ? 8 : 0, 0),
      words(0, zlib.crc32(bytes), data.length, size, name.length),
    );
    members.push(join(words(0x04034b50), facts, Buffer.from(name), data));
    records.push(
      join(words(0x02014b50), new Uint8Array(2), facts, new Uint8Array(10), words(offset), Buffer.from(name)),
    );
    offset += members.at(-1).length;
  }
  const directory = join(records);
  return join(
    members,
    directory,
    words(0x06054b50, 0, files.length * 0x10001, directory.length, offset),
    new Uint8Array(2),
  );
}
