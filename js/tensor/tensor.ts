// The two public classes, which check arguments and own arrays. Each can be made of the other.
import { integer, knownOptions, optional, refuse, shapeOf } from "../base/arguments.js";
import { type Bytes, concat, equalBytes, filledPart, viewOf } from "../base/bytes.js";
import { fail } from "../base/errors.js";
import * as core from "../engine/generated.js";
import { call } from "../engine/jobs.js";
import { parsePlain } from "../engine/plain.js";
import { binsOf, type Stats, statsOf, type StatsOptions } from "./analysis.js";
import { fromArray, fromRawBytes, type TensorOptions } from "./build.js";
import { Cursor, type Decoder } from "./decoder.js";
import { carriedWidth, type DType, type Values } from "./dtypes.js";
import { npyPieces, protoPieces } from "./encode.js";
import { channelsLastRank, type MemoryFormat, moveChannels } from "./memory-format.js";
import { fromOrt, type OrtTensorData, type OrtTensorLike, toOrt } from "./ort.js";
import { givenOf, type LinearQuantization } from "./quantization.js";
import {
  canonical,
  carried,
  copyFloats,
  dataOf,
  mapStrings,
  type Raw,
  rawOf,
  readAll,
  sliced,
  targetOf,
  valuesIn,
} from "./raw.js";
import { select, type Slice } from "./slice.js";
import {
  checkedParts,
  coordinatesOf,
  denseOf,
  encodeSparse,
  partsOfDense,
  partsOfStored,
  type SparseParts,
} from "./sparse.js";

const QUANTIZATION_OPTIONS = ["scale", "zeroPoint", "axis", "blockSize"] as const;

function parse(id: Uint8Array, isSparse: boolean): readonly [name: string, core.StoredTensor] {
  return call(core.parse({ id, size: id.length, isPage: false }, isSparse));
}

/** Parses and validates one TensorProto (a `.pb` file). Borrows `bytes` where it can. */
export function parseTensor(bytes: Bytes): Tensor {
  const file = viewOf(bytes);
  const plain = parsePlain(file);
  if (plain) {
    const { name, dtype, shape, offset: start } = plain;
    return Tensor.wrap(rawOf(name, { dtype, shape, data: { file, start, end: file.length }, text: null, kept: null }));
  }
  const [name, { values }] = parse(file, false);
  return Tensor.wrap(rawOf(name, values));
}

/** Parses and validates one SparseTensorProto. */
export function parseSparseTensor(bytes: Bytes): SparseTensor {
  return SparseTensor.wrap(partsOfStored(...parse(viewOf(bytes), true)));
}

/** A dense tensor as stored, in row-major order. */
export class Tensor {
  readonly name: string;
  readonly dtype: DType;
  readonly shape: readonly number[];
  /** The number of elements. */
  readonly size: number;
  readonly #raw: Raw;

  private constructor(raw: Raw) {
    if (!raw?.kind) fail("INVALID_ARGUMENT", "Tensor has no public constructor. Use Tensor.from or Tensor.fromBytes.");
    ({ name: this.name, shape: this.shape, size: this.size } = raw);
    this.dtype = raw.kind.name;
    this.#raw = raw;
  }

  /** @internal */
  static wrap(raw: Raw): Tensor {
    return new Tensor(raw);
  }

  /** @internal */
  static unwrap(tensor: unknown, argument: string): Raw {
    return tensor instanceof Tensor ? tensor.#raw : refuse(argument, "a Tensor", tensor);
  }

  /**
   * Copies `data`. The dtype defaults to the array's own; for a plain array, to float32, int64, bool or
   * string. A value that `dtype` holds, NaN and infinity included, is kept. Any other is INVALID_DATA
   * for integers. For floats it is rounded as by ONNX Cast with its defaults: types of 8 bits or fewer
   * saturate, float8e8m0 rounds up, and NaN is INVALID_DATA where the type has none, as is a negative
   * float8e8m0.
   */
  static from(
    data: Values | Uint8ClampedArray | readonly (number | bigint | boolean | string)[],
    shape: readonly number[],
    options?: TensorOptions & { dtype?: DType },
  ): Tensor {
    return new Tensor(fromArray(data, shape, options));
  }

  /** Wraps bytes in the `raw_data` layout, at any alignment; copies only to undo a memory format. */
  static fromBytes(bytes: Bytes, dtype: DType, shape: readonly number[], options?: TensorOptions): Tensor {
    return new Tensor(fromRawBytes(bytes, dtype, shape, options));
  }

  /** Copies an onnxruntime tensor. */
  static fromOrt(tensor: OrtTensorLike): Tensor {
    return new Tensor(fromOrt(tensor));
  }

  /** The `raw_data` layout, which may be borrowed from what was parsed. UNSUPPORTED for strings. */
  get bytes(): Uint8Array {
    if (this.dtype === "string")
      fail("UNSUPPORTED", "Strings have no raw layout. Use stringBytes().", { tensor: this.name });
    return dataOf(this.#raw);
  }

  /** A new array that the caller owns. */
  values(options?: { memoryFormat?: MemoryFormat }): Values<ArrayBuffer> {
    const raw = this.#raw;
    const rank = options === undefined ? 0 : channelsLastRank(knownOptions(options, ["memoryFormat"]).memoryFormat);
    if (rank === 0) return valuesIn(raw, carried(raw));
    const width = carriedWidth(raw.kind);
    const bytes = width * 8 === raw.kind.bits ? canonical(raw) : new Uint8Array(carried(raw));
    return valuesIn(raw, moveChannels(bytes, raw.shape, rank, width, "last").buffer);
  }

  /** A string tensor's exact bytes. `values()` replaces what is not UTF-8 with U+FFFD. */
  stringBytes(): Uint8Array<ArrayBuffer>[] {
    if (this.dtype !== "string")
      fail("UNSUPPORTED", `It holds ${this.dtype}, not strings. Use bytes.`, { tensor: this.name });
    return mapStrings(this.#raw, carried(this.#raw), (text) => text.slice());
  }

  /**
   * The values as float32, dequantized if a scale is given. `out` must hold at least `size`
   * elements; the filled part is returned. UNSUPPORTED for strings and complex numbers.
   */
  toFloat32<Memory extends ArrayBufferLike = ArrayBuffer>(
    options?: Partial<LinearQuantization> & { out?: Float32Array<Memory> },
  ): Float32Array<Memory>;
  toFloat32(options?: Partial<LinearQuantization> & { out?: Float32Array }): Float32Array {
    if (options === undefined && this.dtype === "float32") return copyFloats(this.#raw);
    const given = knownOptions(options, [...QUANTIZATION_OPTIONS, "out"]);
    const [raw, target] = [this.#raw, targetOf(this.#raw, givenOf(given))];
    const out =
      given.out === undefined ? null : filledPart(given.out, raw.size, [raw.data, given.scale, given.zeroPoint]);
    const filled = readAll(target, select(raw.shape), "float32", out && viewOf(out));
    return out ?? new Float32Array(filled.buffer);
  }

  /** A cursor over the values that `toFloat32` gives. */
  decoder(quantization?: LinearQuantization): Decoder {
    return new Cursor(this.#raw, knownOptions(quantization, QUANTIZATION_OPTIONS, "quantization"));
  }

  /** One index per axis; a negative one counts from the end. A complex element is [real, imaginary]. */
  at(...index: number[]): number | bigint | boolean | string | [number, number] {
    const raw = this.#raw;
    if (index.length !== raw.shape.length) {
      fail("INVALID_ARGUMENT", `index has ${index.length} entries, but the tensor has ${raw.shape.length} axes.`);
    }
    const slice = index.map((position, axis) => integer(`index[${axis}]`, position));
    const [first = 0, second] = valuesIn(raw, carried(raw, select(raw.shape, slice)));
    if (second !== undefined) return [first as number, second as number];
    return this.dtype === "bool" ? first === 1 : first;
  }

  /** A copy of part of the tensor, in its own dtype. */
  slice(slice: Slice): Tensor {
    return new Tensor(sliced(this.#raw, select(this.#raw.shape, slice ?? refuse("slice", "an array", slice))));
  }

  /** Of the stored values, in their stored precision. UNSUPPORTED for strings and complex numbers. */
  stats(options?: StatsOptions): Stats {
    return statsOf(call(core.stats(targetOf(this.#raw), [], binsOf(knownOptions(options, ["bins"])))));
  }

  /** Keeps the elements whose bits are not all zero (for strings, those that are not empty). */
  toSparse(): SparseTensor {
    return SparseTensor.wrap(partsOfDense(this.#raw));
  }

  /** The same dtype, shape and value bits. So NaN equals NaN, -0 differs from 0, and names do not count. */
  equals(other: Tensor): boolean {
    const [mine, theirs] = [this.#raw, Tensor.unwrap(other, "other")];
    if (mine.kind !== theirs.kind || String(mine.shape) !== String(theirs.shape)) return false;
    if (this.dtype !== "string") return equalBytes(canonical(mine), canonical(theirs));
    const texts = mapStrings(theirs, carried(theirs), (text) => text);
    return mapStrings(mine, carried(mine), (text) => text).every((text, i) => equalBytes(text, texts[i] as Uint8Array));
  }

  /**
   * A TensorProto with its data inline. The doc string, metadata and unknown fields of a parsed
   * tensor are written back.
   */
  encode(): Uint8Array<ArrayBuffer> {
    return concat(protoPieces(this.#raw));
  }

  /** A NumPy `.npy` file; types that NumPy lacks are widened as in `values()`. */
  toNpy(): Uint8Array<ArrayBuffer> {
    return concat([...npyPieces(this.#raw)]);
  }

  /** A copy, for `new ort.Tensor(type, data, dims)`. UNSUPPORTED for a dtype that onnxruntime-web lacks. */
  toOrt(): OrtTensorData {
    return toOrt(this.#raw);
  }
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
    this.indices = Tensor.wrap(parts.indices);
    ({ name: this.name, dtype: this.dtype, size: this.nnz } = this.values);
    this.shape = parts.shape;
    this.#parts = parts;
  }

  /** @internal */
  static wrap(parts: SparseParts): SparseTensor {
    return new SparseTensor(parts);
  }

  /**
   * `values` is [nnz]; `indices` is [nnz] or [nnz, rank], ascending. Narrower signed indices, which
   * onnxruntime writes, are read too; `encode` always writes int64.
   */
  static from(values: Tensor, indices: Tensor, shape: readonly number[]): SparseTensor {
    return new SparseTensor(
      checkedParts(Tensor.unwrap(values, "values"), Tensor.unwrap(indices, "indices"), shapeOf(shape)),
    );
  }

  /** The row-major position of each value. */
  linearIndices(): BigInt64Array<ArrayBuffer> {
    return new BigInt64Array(concat([this.#parts.positions]).buffer);
  }

  /** Row-major [nnz, rank]. */
  coordinates(): BigInt64Array<ArrayBuffer> {
    return new BigInt64Array(coordinatesOf(this.#parts).buffer);
  }

  /** TOO_LARGE if no array can hold it. A model's `slice` and `chunks` still can. */
  toDense(): Tensor {
    return Tensor.wrap(denseOf(this.#parts));
  }

  /** The same name, dtype, shape, positions and value bits, whichever form the indices have. */
  equals(other: SparseTensor): boolean {
    if (!(other instanceof SparseTensor)) refuse("other", "a SparseTensor", other);
    const sameFrame = this.name === other.name && String(this.shape) === String(other.shape);
    return sameFrame && equalBytes(this.#parts.positions, other.#parts.positions) && this.values.equals(other.values);
  }

  /** A SparseTensorProto, after its length if `delimited`. Keeps what `Tensor.encode` keeps. */
  encode(options?: { delimited?: boolean }): Uint8Array<ArrayBuffer> {
    const { delimited = false } = knownOptions(options, ["delimited"]);
    return encodeSparse(this.#parts, optional("delimited", delimited, "boolean"));
  }
}
