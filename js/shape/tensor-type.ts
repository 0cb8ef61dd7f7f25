import { type Bytes, viewOf } from "../base/bytes.js";
import { call } from "../engine/engine.js";
import type { TypeRecord } from "../engine/records.js";
import type { Diagnostic, Facts } from "../base/errors.js";
import { type DType, kindById, kindOf } from "../tensor/dtypes.js";
import { describeOrt, type OrtTensorLike } from "../tensor/ort.js";
import { Tensor } from "../tensor/tensor.js";
import { Shape } from "./shape.js";

/** @internal A caller's tensor, and the type that it should have. */
export interface Feed {
  readonly name: string;
  /** How messages speak of it. */
  readonly subject: string;
  readonly type: TensorType;
  readonly tensor: unknown;
}

/** @internal Checks feeds together, so that a named dimension has one size in all of them. */
export function checkFeeds(feeds: readonly Feed[]): Diagnostic[] {
  const checks = feeds.map(({ name, subject, type, tensor }) => {
    const found = tensor instanceof Tensor ? { type: tensor.dtype, dims: tensor.shape } : describeOrt(tensor, subject);
    return [name, subject, kindOf(type.dtype).id, type.shape.dims, found.type, found.dims];
  });
  const problems = call((core) => core.checkFeeds(checks)) as Facts[];
  return problems.map(({ code, tensor = "", message }) => ({ severity: "error", code, tensor, message }));
}

/** ONNX TypeProto.Tensor. */
export class TensorType {
  readonly dtype: DType;
  readonly shape: Shape;

  /** Without a shape, the rank is unknown. */
  constructor(dtype: DType, shape: Shape = Shape.of(null)) {
    this.dtype = kindOf(dtype).name;
    Shape.dimsOf(shape, "shape");
    this.shape = shape;
    Object.freeze(this);
  }

  /** @internal */
  static ofRecord({ dtype, shape }: TypeRecord): TensorType {
    return new TensorType(kindById(dtype).name, Shape.ofRecord(shape));
  }

  /** Parses and validates one TypeProto.Tensor. */
  static decode(bytes: Bytes): TensorType {
    const view = viewOf(bytes);
    return TensorType.ofRecord(call((core) => core.decodeType(view)) as TypeRecord);
  }

  /** Why `tensor` is not of this type; empty if it is. */
  check(tensor: Tensor | OrtTensorLike): Diagnostic[] {
    return checkFeeds([
      { name: tensor instanceof Tensor ? tensor.name : "", subject: "The tensor", type: this, tensor },
    ]);
  }

  /** A TypeProto.Tensor. */
  encode(): Uint8Array<ArrayBuffer> {
    const { id } = kindOf(this.dtype);
    return call((core) => core.encodeType(id, this.shape.dims)) as Uint8Array<ArrayBuffer>;
  }
}
