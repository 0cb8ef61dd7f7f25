import { optional, optionsOf, refuse, shapeOf } from "../base/arguments.js";
import { allocate, allocateBytes, type Bytes, concat, equalBytes, totalLength, viewOf } from "../base/bytes.js";
import { call } from "../engine/engine.js";
import { Host, type Resident } from "../engine/host.js";
import { runNow, type Start } from "../engine/jobs.js";
import { Form } from "../engine/records.js";
import { fail, inTensor } from "../base/errors.js";
import { type DType, kindOf, rawLength, storedWeight } from "./dtypes.js";
import { protoPieces } from "./encode.js";
import { keptFields, parseMessage, parsePart } from "./parse.js";
import { dataOf, type Raw, reading } from "./raw.js";
import { select } from "./slice.js";
import { Tensor } from "./tensor.js";

/** @internal */
export interface SparseParts {
  readonly shape: readonly number[];
  readonly values: Raw;
  /** Absent only without values. */
  readonly indices?: Raw;
  /** The checked row-major positions, as uint64. Nobody else holds them. */
  readonly positions: Uint8Array;
  readonly kept?: readonly Uint8Array[];
}

/** @internal The job that checks indices, and the array of positions that it fills. */
export function linearizing(
  shape: readonly number[],
  dtype: number,
  indicesShape: readonly number[],
): [Start, Uint8Array] {
  return [
    (core) => core.startLinearize(shape as number[], dtype, indicesShape as number[]),
    allocateBytes(8 * (indicesShape[0] ?? 0)),
  ];
}

function positionsOf(shape: readonly number[], name: string, indices?: Raw): Uint8Array {
  if (!indices) return new Uint8Array();
  try {
    const [start, positions] = linearizing(shape, indices.kind.id, indices.shape);
    runNow(start, Host.of(dataOf(indices), positions));
    return positions;
  } catch (error) {
    throw inTensor(error, name);
  }
}

/** Only copies, so it skips the core's window. The positions fit 32 bits, since `dense` exists. */
function scatterWords(values: Uint8Array, positions: Uint8Array, dense: Uint8Array): void {
  const source = new DataView(values.buffer, values.byteOffset, values.length);
  const [places, target] = [new Uint32Array(positions.buffer), new Int32Array(dense.buffer)];
  const [nnz, words] = [places.length / 2, (2 * values.length) / positions.length];
  for (let entry = 0, from = 0; entry < nnz; entry++) {
    const at = (places[2 * entry] as number) * words;
    for (let word = 0; word < words; word++, from += 4) target[at + word] = source.getInt32(from, true);
  }
}

function int64(data: Uint8Array, shape: number[]): Raw {
  return { name: "", kind: kindOf("int64"), shape: Object.freeze(shape), size: data.length / 8, data };
}

/** Parses and validates one SparseTensorProto. */
export function parseSparseTensor(bytes: Bytes): SparseTensor {
  const view = viewOf(bytes);
  const [name, { values, sparse }] = parseMessage(view, true);
  const shape = Object.freeze(sparse?.shape ?? []);
  const parts = {
    values: parsePart(view, name, values),
    indices: sparse?.indices && parsePart(view, "", sparse.indices),
  };
  return SparseTensor.wrap({
    shape,
    ...parts,
    positions: positionsOf(shape, name, parts.indices),
    kept: keptFields(view, sparse?.kept),
  });
}

/** A tensor that lists only some of its elements. The bits of all others are zero. */
export class SparseTensor {
  readonly name: string;
  readonly dtype: DType;
  /** That of the dense tensor. */
  readonly shape: readonly number[];
  /** The number of elements that are listed. */
  readonly nnz: number;
  readonly values: Tensor;
  /** In the form that was stored. */
  readonly indices: Tensor;
  readonly #parts: SparseParts;

  private constructor(parts: SparseParts) {
    if (!parts?.positions) fail("INVALID_ARGUMENT", "SparseTensor has no public constructor. Use SparseTensor.from.");
    this.values = Tensor.wrap(parts.values);
    this.indices = Tensor.wrap(parts.indices ?? int64(new Uint8Array(), [0]));
    ({ name: this.name, dtype: this.dtype, size: this.nnz } = this.values);
    this.shape = parts.shape;
    this.#parts = parts;
  }

  /** @internal */
  static wrap(parts: SparseParts): SparseTensor {
    return new SparseTensor(parts);
  }

  /** @internal */
  static ofDense(dense: Raw): SparseTensor {
    const [values, positions]: [Uint8Array[], Uint8Array[]] = [[], []];
    const host = Host.of(dataOf(dense), values, positions);
    const nnz = call((core) => core.sparsify(host, dense.kind.id, dense.size));
    return new SparseTensor({
      shape: dense.shape,
      values: { ...dense, shape: Object.freeze([nnz]), size: nnz, data: concat(values) },
      indices: int64(concat(positions), [nnz]),
      positions: concat(positions),
    });
  }

  /**
   * `values` is [nnz]; `indices` is [nnz] or [nnz, rank], ascending. Narrower signed indices, which
   * onnxruntime writes, are read too; `encode` always writes int64.
   */
  static from(values: Tensor, indices: Tensor, shape: readonly number[]): SparseTensor {
    const parts = {
      values: Tensor.unwrap(values, "values"),
      indices: Tensor.unwrap(indices, "indices"),
      shape: shapeOf(shape),
    };
    call((core) =>
      core.checkSparseParts(
        parts.shape as number[],
        values.shape as number[],
        parts.indices.kind.id,
        indices.shape as number[],
      ),
    );
    return new SparseTensor({ ...parts, positions: positionsOf(parts.shape, values.name, parts.indices) });
  }

  /** The row-major position of each value. */
  linearIndices(): BigInt64Array<ArrayBuffer> {
    return new BigInt64Array(concat([this.#parts.positions]).buffer);
  }

  /** Row-major [nnz, rank]. */
  coordinates(): BigInt64Array<ArrayBuffer> {
    const { shape, positions } = this.#parts;
    const buffer = allocate(positions.length * shape.length);
    call((core) =>
      core.coordinates(Host.of(positions, new Uint8Array(buffer)), shape as number[], positions.length / 8),
    );
    return new BigInt64Array(buffer);
  }

  /** TOO_LARGE if no array can hold it. A model's `slice` and `chunks` still can. */
  toDense(): Tensor {
    const { values, positions, shape } = this.#parts;
    const whole = select(shape);
    const data = allocateBytes(rawLength(values.kind, whole.size));
    if (values.kind.bits % 32 === 0) scatterWords(dataOf(values), positions, data);
    else {
      const inputs = new Map<number, Resident>().set(0, dataOf(values)).set(1, positions);
      runNow(reading(storedWeight(values.kind, values.size), whole, Form.raw), new Host(inputs, [data]));
    }
    return Tensor.wrap({ ...values, shape, size: whole.size, data });
  }

  /** The same name, dtype, shape, positions and value bits, whichever form the indices have. */
  equals(other: SparseTensor): boolean {
    if (!(other instanceof SparseTensor)) refuse("other", "a SparseTensor", other);
    const sameFrame = this.name === other.name && String(this.shape) === String(other.shape);
    return sameFrame && equalBytes(this.#parts.positions, other.#parts.positions) && this.values.equals(other.values);
  }

  /** A SparseTensorProto, after its length if `delimited`. Keeps what `Tensor.encode` keeps. */
  encode(options?: { delimited?: boolean }): Uint8Array<ArrayBuffer> {
    const delimited = optional("delimited", optionsOf(options).delimited, "boolean");
    const stored = Tensor.unwrap(this.indices, "indices");
    const data = viewOf(stored.shape.length === 2 ? this.coordinates() : this.#parts.positions);
    const [values, indices] = [
      protoPieces(this.#parts.values),
      protoPieces({ ...stored, kind: kindOf("int64"), data }),
    ];
    const lengths = [totalLength(values), totalLength(indices)] as const;
    const frame = call((core) => core.sparseFrame(this.shape as number[], ...lengths)) as [
      Uint8Array,
      Uint8Array,
      Uint8Array,
    ];
    const pieces = [frame[0], ...values, frame[1], ...indices, frame[2], ...(this.#parts.kept ?? [])];
    return concat(delimited ? [call((core) => core.lengthPrefix(totalLength(pieces))), ...pieces] : pieces);
  }
}
