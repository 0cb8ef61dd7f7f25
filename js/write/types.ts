import type { TaskOptions } from "../base/task.js";
import type { TensorInfo } from "../model/info.js";
import type { Tensor } from "../tensor/tensor.js";

/** How a weight is stored. "int8" has a scale for each output channel, and "int4" one for each block of 32. */
export type WeightFormat = "float16" | "int8" | "int4";

/** What {@link rewrite} takes. Without any, it copies the model. */
export interface RewriteOptions extends TaskOptions {
  /** One format for every weight that suits it, or a function that gives each one's. undefined leaves a weight alone. */
  weights?: WeightFormat | ((weight: TensorInfo) => WeightFormat | undefined);
  /**
   * Instead of `weights`: the formats with the least squared error, for files of at most this many bytes in all.
   * If none fit, it fails with TOO_LARGE, whose `expected` is the least size.
   */
  maxBytes?: number;
  /** Weights that `weights` and `maxBytes` leave alone. */
  keep?: (weight: TensorInfo) => boolean;
  /** New stored values by name, each of the old one's dtype and shape. They are borrowed until the streams end. */
  replace?: Record<string, Tensor>;
  /**
   * The location of a side file for the tensors of 1 KiB or more, or false for one file. By default there is one
   * file if that stays under protobuf's 2 GiB, and otherwise a side file named `name` + "_data".
   */
  externalData?: string | false;
  /** Of the model's file. "model.onnx" by default. */
  name?: string;
}

/** A model that is decided but not yet written. Its source must stay open until its streams end. */
export interface Draft {
  /** The model, and then any side file. Sizes are exact. A stream is made as it is read, and can be asked for again. */
  readonly files: readonly {
    readonly name: string;
    readonly byteLength: number;
    stream(options?: TaskOptions): ReadableStream<Uint8Array<ArrayBuffer>>;
  }[];
  /** Tensors of the source, each with the new size of its codes and scales. */
  readonly changed: readonly {
    readonly tensor: TensorInfo;
    readonly format: WeightFormat;
    readonly byteLength: number;
  }[];
  /** Weights that were asked for, and are left as they are. */
  readonly skipped: readonly { readonly tensor: TensorInfo; readonly reason: string }[];
}
