import { integer, oneOf, optional, refuse, sizeOf } from "../base/arguments.js";
import { type Bytes, viewOf } from "../base/bytes.js";
import * as core from "../engine/generated.js";
import { call } from "../engine/jobs.js";
import { fail, TensorError } from "../base/errors.js";
import { countOf } from "../tensor/dtypes.js";

/** One axis of a {@link Shape}. Equal names mean equal sizes throughout a model. */
export interface Dim {
  readonly size: number | null;
  readonly name: string | null;
  /** ONNX's note on what the axis means, such as "DATA_BATCH". */
  readonly denotation?: string;
}

/** A size, -1 or null for an unknown size, or a string for a named unknown size. */
export type DimLike = number | string | null | Partial<Dim>;

/** Whose TensorShapeProto: the two have different field numbers. */
export type ShapeFormat = "onnx" | "tensorflow";

function dimOf(like: unknown, argument: string): Dim {
  const isRecord = typeof like === "object" && like !== null && !Array.isArray(like);
  if (like === undefined) refuse(argument, "a size, a name or null", like, "INVALID_SHAPE");
  const dim = isRecord ? like : typeof like === "string" ? { name: like } : { size: like };
  const { size = null, name, denotation } = dim as Partial<Dim>;
  return Object.freeze({
    size: size === null || size === -1 ? null : sizeOf(argument, size),
    name: optional(`${argument}.name`, name ?? undefined, "string") || null,
    ...(optional(`${argument}.denotation`, denotation ?? undefined, "string") ? { denotation } : {}),
  });
}

function isTensorFlow(format: unknown = "onnx"): boolean {
  return oneOf("format", format, ["onnx", "tensorflow"]) === "tensorflow";
}

/** A shape that may be partly unknown. Immutable: every edit returns a new one. */
export class Shape {
  /** null if the rank is unknown. */
  readonly dims: readonly Dim[] | null;
  readonly rank: number | null;
  /** The number of elements, where every size is known and a number holds the product exactly. */
  readonly size: number | null;

  private constructor(dims: readonly unknown[] | null) {
    if (dims !== null && !Array.isArray(dims)) refuse("dims", "an array or null", dims);
    if (dims) call(core.checkRank(dims.length));
    this.dims = dims && Object.freeze(Array.from(dims, (dim, axis) => dimOf(dim, `dims[${axis}]`)));
    this.rank = this.dims?.length ?? null;
    const sizes = this.dims?.map((dim) => dim.size);
    const count = sizes?.every((size) => size !== null) ? countOf(sizes) : NaN;
    this.size = Number.isSafeInteger(count) ? count : null;
    Object.freeze(this);
  }

  /** null is a shape of unknown rank. */
  static of(dims: readonly DimLike[] | null): Shape {
    return new Shape(dims);
  }

  /** @internal */
  static recordOf(shape: unknown, argument: string): core.Dim[] | null {
    return Shape.dimsOf(shape, argument)?.map((dim) => ({ ...dim, denotation: dim.denotation ?? null })) ?? null;
  }

  /** @internal */
  static ofRecord(dims: readonly core.Dim[] | null): Shape {
    return new Shape(dims);
  }

  /** @internal */
  static dimsOf(shape: unknown, argument: string): readonly Dim[] | null {
    return shape instanceof Shape ? shape.dims : refuse(argument, "a Shape", shape);
  }

  /** A TensorShapeProto; the format defaults to "onnx". */
  static decode(bytes: Bytes, format?: ShapeFormat): Shape {
    return new Shape(call(core.decodeShape(viewOf(bytes), isTensorFlow(format))));
  }

  /** Takes `removed` dims out at `axis` and puts `added` there. */
  #splice(axis: number, removed: number, ...added: DimLike[]): Shape {
    if (!this.dims) fail("INVALID_SHAPE", "A shape of unknown rank has no axis to edit.");
    const choices = this.dims.length + 1 - removed;
    if (choices === 0) fail("INVALID_ARGUMENT", `axis is ${axis}, but a scalar has no axes.`);
    const dims = [...this.dims];
    const start = (integer("axis", axis, -choices, choices - 1) + choices) % choices;
    dims.splice(start, removed, ...added.map((dim) => dimOf(dim, "dim")));
    return new Shape(dims);
  }

  /** Replaces an axis. A negative one counts from the end. */
  with(axis: number, dim: DimLike): Shape {
    return this.#splice(axis, 1, dim);
  }

  /** Adds an axis. `axis` is its place in the result, so -1 appends. */
  insert(axis: number, dim: DimLike): Shape {
    return this.#splice(axis, 0, dim);
  }

  /** Drops an axis. A negative one counts from the end. */
  remove(axis: number): Shape {
    return this.#splice(axis, 1);
  }

  /** The axes of both. If either rank is unknown, so is the result's. */
  concat(other: Shape): Shape {
    const theirs = Shape.dimsOf(other, "other");
    return new Shape(this.dims && theirs && [...this.dims, ...theirs]);
  }

  /** Whether one tensor could have both shapes. 1 does not stretch, and names play no part. */
  isCompatibleWith(other: Shape): boolean {
    try {
      this.merge(other);
      return true;
    } catch (error) {
      if (error instanceof TensorError && error.code === "INVALID_SHAPE") return false;
      throw error;
    }
  }

  /** What both shapes say together: a size beats a name, and of two names this one's stays. INVALID_SHAPE if they disagree. */
  merge(other: Shape): Shape {
    return new Shape(call(core.mergeShapes(Shape.recordOf(this, "this"), Shape.recordOf(other, "other"))));
  }

  /** The shape of an elementwise operation on both, as in NumPy. INVALID_SHAPE if there is none. */
  broadcast(other: Shape): Shape {
    return new Shape(call(core.broadcastShapes(Shape.recordOf(this, "this"), Shape.recordOf(other, "other"))));
  }

  /** The same sizes, names and denotations. */
  equals(other: Shape): boolean {
    return JSON.stringify(this.dims) === JSON.stringify(Shape.dimsOf(other, "other"));
  }

  /**
   * Drops unknown fields. ONNX cannot write an unknown rank (INVALID_SHAPE): `TensorType` can. Nor
   * has it room for the name of a known size, as TensorFlow has none for a denotation.
   */
  encode(format?: ShapeFormat): Uint8Array<ArrayBuffer> {
    return call(core.encodeShape(Shape.recordOf(this, "this"), isTensorFlow(format))) as Uint8Array<ArrayBuffer>;
  }

  /** Such as "[batch, 3, ?, 224]". An unknown rank is "[...]". */
  toString(): string {
    return call(core.shapeText(Shape.recordOf(this, "this")));
  }
}
