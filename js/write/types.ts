import type { TaskOptions } from "../base/task.js";
import type { TensorInfo } from "../model/info.js";
import type { Tensor } from "../tensor/tensor.js";
import type { Calibration } from "./calibration.js";

/** How a weight is stored. "int8" has a scale for each output channel, and "int4" one for each block of 32. */
export type WeightFormat = "float16" | "int8" | "int4";

/** What {@link rewrite} takes. Without any, it copies the model. */
export interface RewriteOptions extends TaskOptions {
  /**
   * One format for every weight that it is safe for. With "int4", an output layer and what int4 cannot take get int8.
   * A function gives each weight's format exactly, and undefined leaves a weight alone.
   */
  weights?: WeightFormat | ((weight: TensorInfo) => WeightFormat | undefined);
  /**
   * Instead of `weights`: the formats that are expected to harm the outputs least, for files of at most this many
   * bytes in all. If none fit, it fails with TOO_LARGE, whose `expected` is the least size.
   */
  maxBytes?: number;
  /** A weight's format, in place of what `weights` or `maxBytes` would choose. undefined leaves the choice to them. */
  set?: (weight: TensorInfo) => WeightFormat | undefined;
  /** Weights that stay as they are, whatever the other options say. */
  keep?: (weight: TensorInfo) => boolean;
  /**
   * From `calibrate` of `onnx-tensors/run`. int4 then takes its codes, and stores scales as float16. `maxBytes` spends
   * its bytes where the outputs gain most: the first such call runs the model with each weight rounded in turn.
   */
  calibration?: Calibration;
  /** New stored values by name, each of the old one's dtype and shape. They are borrowed until the streams end. */
  replace?: Record<string, Tensor>;
  /**
   * The location of a side file for the tensors of 1 KiB or more, or false for one file. By default it is
   * `name` + "_data" if the source has a side file or the result passes 512 MiB. A side file of that name ends at
   * 2 GB, and "_data_1", "_data_2" and so on follow.
   */
  externalData?: string | false;
  /** Of the model's file. "model.onnx" by default. */
  name?: string;
}

/** A model that is decided but not yet written. Its source must stay open until its streams end. */
export interface Draft {
  /** The model, and then any side files. Sizes are exact. A stream is made as it is read, and can be asked for again. */
  readonly files: readonly {
    readonly name: string;
    readonly byteLength: number;
    stream(options?: TaskOptions): ReadableStream<Uint8Array<ArrayBuffer>>;
  }[];
  /** Tensors of the source, each with the size of its codes and scales. That is 0 for the copy of a tied weight. */
  readonly changed: readonly {
    readonly tensor: TensorInfo;
    readonly format: WeightFormat;
    readonly byteLength: number;
    /** Only where a calibration was given. */
    readonly isCalibrated?: boolean;
  }[];
  /** Weights that were asked for, and are left as they are. */
  readonly skipped: readonly { readonly tensor: TensorInfo; readonly reason: string }[];
}
