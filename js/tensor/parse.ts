// Makes raw tensors of a message that is in memory whole.
import { allocateBytes } from "../base/bytes.js";
import { acquire, call, dropIfLarge } from "../engine/engine.js";
import { Host } from "../engine/host.js";
import { runNow, type Start } from "../engine/jobs.js";
import type { Part, Storage } from "../engine/records.js";
import { fail, inTensor, quote } from "../base/errors.js";
import { countOf, kindById, rawLength } from "./dtypes.js";
import type { Raw } from "./raw.js";

/** A shorter message cannot have made the instance grow much. */
const LARGE_MESSAGE_BYTES = 64 << 10;

export function parseMessage(bytes: Uint8Array, isSparse: boolean): [name: string, storage: Storage] {
  const engine = acquire();
  const parsed = call((core) => core.parse(Host.of(bytes), bytes.length, isSparse), engine) as [string, Storage];
  if (bytes.length > LARGE_MESSAGE_BYTES) dropIfLarge(engine);
  return parsed;
}

/** Starts and ends in turn, as pairs. */
export function spansOf(bounds: readonly number[] = []): [start: number, end: number][] {
  return Array.from({ length: bounds.length / 2 }, (_, i) => [bounds[2 * i] as number, bounds[2 * i + 1] as number]);
}

export function keptFields(bytes: Uint8Array, bounds?: readonly number[]): Uint8Array[] | undefined {
  return bounds && spansOf(bounds).map(([start, end]) => bytes.slice(start, end));
}

/** The job that unpacks a part's fields, and the array that it fills. */
export function unpacking(part: Part, fields: Uint8Array): [Start, Uint8Array] {
  return [
    (core) => core.startUnpack(part.dtype, part.shape, fields),
    allocateBytes(rawLength(kindById(part.dtype), countOf(part.shape))),
  ];
}

export function rawOf(name: string, part: Part, data: Uint8Array, text?: Uint8Array, kept?: Uint8Array[]): Raw {
  const size = countOf(part.shape);
  return { name, kind: kindById(part.dtype), shape: Object.freeze(part.shape), size, data, text, kept };
}

export function parsePart(bytes: Uint8Array, name: string, part: Part): Raw {
  const { location, offset, packed } = part;
  if (location !== undefined) {
    fail("EXTERNAL_DATA", `Its data is in the file ${quote(location)}. Use openModel, which reads side files.`, {
      tensor: name,
      location,
    });
  }
  const kept = keptFields(bytes, part.kept);
  if (!packed) return rawOf(name, part, part.tiny ?? bytes.subarray(offset, offset + part.byteLength), undefined, kept);
  try {
    const [start, data] = unpacking(part, packed.fields);
    runNow(start, Host.of(bytes, data));
    return rawOf(
      name,
      part,
      data,
      kindById(part.dtype).name === "string" ? bytes.subarray(offset, offset + packed.length) : undefined,
      kept,
    );
  } catch (error) {
    throw inTensor(error, name);
  }
}
