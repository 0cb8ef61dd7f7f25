// A sparse tensor's data, and the work behind the methods of `SparseTensor`.
import { allocateBytes, concat, totalLength, viewOf } from "../base/bytes.js";
import { fail, inTensor } from "../base/errors.js";
import { arrayOf } from "../engine/files.js";
import * as core from "../engine/generated.js";
import { call } from "../engine/jobs.js";
import { kindOf } from "./dtypes.js";
import { protoPieces } from "./encode.js";
import { dataOf, type Raw, rawOf, readAll, targetOf } from "./raw.js";
import { select } from "./slice.js";

export interface SparseParts {
  readonly shape: readonly number[];
  readonly values: Raw;
  readonly indices: Raw;
  /** The checked row-major positions, as uint64. Nobody else holds them. */
  readonly positions: Uint8Array;
  readonly kept?: Uint8Array;
}

function int64(data: Uint8Array): Raw {
  return { name: "", kind: kindOf("int64"), shape: Object.freeze([data.length / 8]), size: data.length / 8, data };
}

export function partsOfStored(name: string, { values, sparse }: core.StoredTensor): SparseParts {
  const { shape, indices, positions, kept } = sparse ?? fail("INVALID_ARGUMENT", "It is not sparse.");
  return {
    shape: Object.freeze(shape),
    values: rawOf(name, values),
    indices: indices ? rawOf("", indices) : int64(new Uint8Array()),
    positions: arrayOf(positions),
    kept: kept ? arrayOf(kept) : undefined,
  };
}

export function partsOfDense(dense: Raw): SparseParts {
  const { values, positions, nnz } = call(core.sparsify(dataOf(dense), dense.kind.name, dense.size));
  return {
    shape: dense.shape,
    values: { ...dense, shape: Object.freeze([nnz]), size: nnz, data: concat(values.map(arrayOf)) },
    indices: int64(concat(positions.map(arrayOf))),
    positions: concat(positions.map(arrayOf)),
  };
}

export function checkedParts(values: Raw, indices: Raw, shape: readonly number[]): SparseParts {
  call(core.checkSparse(shape, values.shape, indices.kind.name, indices.shape));
  try {
    const positions = arrayOf(call(core.linearize(shape, dataOf(indices), indices.kind.name, indices.shape)));
    return { shape, values, indices, positions };
  } catch (error) {
    throw inTensor(error, values.name);
  }
}

export function coordinatesOf({ shape, positions }: SparseParts): Uint8Array<ArrayBuffer> {
  return arrayOf(call(core.coordinates(positions, positions.length / 8, shape)));
}

/** Only copies, so it skips the core's window. The positions fit 32 bits, since the result exists. */
function scatterWords(values: Uint8Array, positions: Uint8Array, words: number, size: number): Uint8Array {
  const source = new DataView(values.buffer, values.byteOffset, values.length);
  const dense = allocateBytes(4 * words * size);
  const [halves, target] = [new Uint32Array(positions.buffer), new Int32Array(dense.buffer)];
  for (let entry = 0, from = 0; entry < halves.length; entry += 2) {
    const at = (halves[entry] as number) * words;
    for (let word = 0; word < words; word++, from += 4) target[at + word] = source.getInt32(from, true);
  }
  return dense;
}

export function denseOf({ values, positions, shape }: SparseParts): Raw {
  const [whole, data, { bits }] = [select(shape), dataOf(values), values.kind];
  const target = { ...targetOf(values), shape, sparse: [positions, values.size] as const };
  const dense = bits % 32 === 0 ? scatterWords(data, positions, bits / 32, whole.size) : readAll(target, whole, "raw");
  return { ...values, shape, size: whole.size, data: dense };
}

export function encodeSparse(parts: SparseParts, delimited: boolean): Uint8Array<ArrayBuffer> {
  const data = viewOf(parts.indices.shape.length === 2 ? coordinatesOf(parts) : parts.positions);
  const [values, indices] = [protoPieces(parts.values), protoPieces({ ...parts.indices, kind: kindOf("int64"), data })];
  const frame = call(core.sparseFrame(parts.shape, totalLength(values), totalLength(indices)));
  const fields = [values, indices, [parts.kept ?? new Uint8Array()]];
  const pieces = fields.flatMap((field, i) => [frame[i] as Uint8Array, ...field]);
  return concat(delimited ? [call(core.lengthPrefix(totalLength(pieces))), ...pieces] : pieces);
}
