// Reads what the viewer draws and saves, without the package's help.
import assert from "node:assert/strict";
import { interpolateCividis, interpolateOrRd, interpolateRdBu } from "d3-scale-chromatic";

const rgb = (text) => text.match(/\d+/g).map(Number);

export const COLOURS = {
  mostPositive: rgb(interpolateRdBu(0)),
  zero: rgb(interpolateRdBu(0.5)),
  mostNegative: rgb(interpolateRdBu(1)),
  lowest: rgb(interpolateCividis(0)),
  highest: rgb(interpolateCividis(1)),
  noError: rgb(interpolateOrRd(0)),
  largestError: rgb(interpolateOrRd(1)),
  nan: [255, 0, 255],
  infinity: [0, 220, 100],
  bar: [63, 135, 197],
};

export function assertNear(found, expected, tolerance = 0.015) {
  assert.ok(
    found?.every((part, i) => Math.abs(part - expected[i]) <= tolerance),
    `${found} is not near ${expected}`,
  );
}

const ARRAYS = { "<f4": Float32Array, "|i1": Int8Array, "|u1": Uint8Array, "<i8": BigInt64Array };

export function parseNpy(bytes) {
  assert.equal(bytes.toString("latin1", 0, 8), "\x93NUMPY\x01\x00");
  const start = 10 + bytes.readUInt16LE(8);
  const [, descr, sizes] = /'descr': '(.+?)', 'fortran_order': False, 'shape': \((.*?)\)/.exec(
    bytes.toString("latin1", 10, start),
  );
  return {
    descr,
    shape: (sizes.match(/\d+/g) ?? []).map(Number),
    values: [...new ARRAYS[descr](Uint8Array.from(bytes.subarray(start)).buffer)],
  };
}

/** The arrays of a small, uncompressed archive by name, found through its central directory. */
export function parseNpz(bytes) {
  const end = bytes.lastIndexOf("PK\x05\x06");
  const arrays = {};
  for (let entry = bytes.readUInt32LE(end + 16); bytes.toString("latin1", entry, entry + 4) === "PK\x01\x02";) {
    const [nameLength, extraLength, commentLength] = [28, 30, 32].map((field) => bytes.readUInt16LE(entry + field));
    const local = bytes.readUInt32LE(entry + 42);
    const start = local + 30 + bytes.readUInt16LE(local + 26) + bytes.readUInt16LE(local + 28);
    arrays[bytes.toString("utf8", entry + 46, entry + 46 + nameLength)] = parseNpy(
      bytes.subarray(start, start + bytes.readUInt32LE(entry + 24)),
    );
    entry += 46 + nameLength + extraLength + commentLength;
  }
  return arrays;
}
