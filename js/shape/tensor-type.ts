import { type Bytes, viewOf } from "../base/bytes.js";
import * as core from "../engine/generated.js";
import { call } from "../engine/jobs.js";
import type { Diagnostic } from "../base/errors.js";
import { type DType, kindOf } from "../tensor/dtypes.js";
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

function recordOf({ dtype, shape }: TensorType): core.TensorType {
  return { dtype, shape: Shape.recordOf(shape, "shape") };
}

/** @internal Checks feeds together, so that a named dimension has one size in all of them. */
export function checkFeeds(feeds: readonly Feed[]): Diagnostic[] {
  const checks = feeds.map(({ name, subject, type, tensor }) => {
    const found = tensor instanceof Tensor ? { type: tensor.dtype, dims: tensor.shape } : describeOrt(tensor, subject);
    return { name, subject, expected: recordOf(type), dtype: found.type, shape: found.dims };
  });
  return call(core.checkFeeds(checks)).map(({ code, tensor, message }) => ({
    severity: "error",
    code,
    tensor: tensor ?? "",
    message,
    detail: message,
  }));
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
  static ofRecord({ dtype, shape }: core.TensorType): TensorType {
    return new TensorType(dtype, Shape.ofRecord(shape));
  }

  /** Parses and validates one TypeProto.Tensor. */
  static decode(bytes: Bytes): TensorType {
    return TensorType.ofRecord(call(core.decodeType(viewOf(bytes))));
  }

  /** Why `tensor` is not of this type; empty if it is. */
  check(tensor: Tensor | OrtTensorLike): Diagnostic[] {
    return checkFeeds([
      { name: tensor instanceof Tensor ? tensor.name : "", subject: "The tensor", type: this, tensor },
    ]);
  }

  /** A TypeProto.Tensor. */
  encode(): Uint8Array<ArrayBuffer> {
    return call(core.encodeType(recordOf(this))) as Uint8Array<ArrayBuffer>;
  }
}
