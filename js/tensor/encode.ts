// The pieces of a tensor's files. The core writes the framing, and the data is never copied into it.
import { allocate, checkResultSize, viewOf } from "../base/bytes.js";
import { arrayOf } from "../engine/files.js";
import * as core from "../engine/generated.js";
import { call } from "../engine/jobs.js";
import type { Kind } from "./dtypes.js";
import { canonical, carried, checkStringCount, dataOf, type Raw, valuesIn } from "./raw.js";
import { select } from "./slice.js";

export function protoPieces(raw: Raw): Uint8Array[] {
  const data =
    raw.kind.name === "string"
      ? arrayOf(call(core.stringFields(dataOf(raw), raw.size, raw.text ?? new Uint8Array())))
      : canonical(raw);
  return [call(core.tensorHead(raw.name, raw.kind.name, raw.shape)), data, raw.kept ?? new Uint8Array()];
}

export function npyHeader(kind: Kind, shape: readonly number[], characters = 0): Uint8Array {
  return call(core.npyHeader(kind.name, shape, characters));
}

/** Strings converted at a time, between which a stream can pause. */
const STRING_BATCH = 1 << 15;

function* stringBatches(raw: Raw): Generator<string[]> {
  for (let first = 0; first < raw.size; first += STRING_BATCH) {
    yield valuesIn(raw, carried(raw, select([raw.size], [[first, first + STRING_BATCH]]))) as string[];
  }
}

const codePointsOf = (text: string): number[] => Array.from(text, (character) => character.codePointAt(0) ?? 0);

/** NumPy keeps strings as UTF-32, all padded to the longest. Finding that yields only empty pieces. */
function* npyStrings(raw: Raw): Generator<Uint8Array> {
  checkStringCount(raw.size);
  let width = 1;
  for (const strings of stringBatches(raw)) {
    width = strings.reduce((longest, string) => Math.max(longest, [...string].length), width);
    yield new Uint8Array();
  }
  // Refused up front, as one long string among many can make the padding vast.
  checkResultSize(4 * width * raw.size);
  yield npyHeader(raw.kind, raw.shape, width);
  for (const strings of stringBatches(raw)) {
    const points = new Uint32Array(allocate(4 * width * strings.length));
    for (const [i, string] of strings.entries()) points.set(codePointsOf(string), i * width);
    yield viewOf(points);
  }
}

export function npyPieces(raw: Raw): Iterable<Uint8Array> {
  if (raw.kind.name === "string") return npyStrings(raw);
  return [npyHeader(raw.kind, raw.shape), raw.kind.isNumpy ? canonical(raw) : new Uint8Array(carried(raw))];
}
