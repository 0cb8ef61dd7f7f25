// What `onnx-tensors/write` uses of this bundle. A copy of its own would have another TensorError, scheduler and pool.
import { integer, knownOptions, oneOf, optional, optionsOf, refuse } from "../base/arguments.js";
import { allocateBytes, concat } from "../base/bytes.js";
import { fail } from "../base/errors.js";
import { taskStream } from "../base/streams.js";
import { Task } from "../base/task.js";
import { Loader } from "../engine/engine.js";
import { run } from "../engine/jobs.js";
import { protoPieces } from "../tensor/encode.js";
import { Tensor } from "../tensor/tensor.js";

/** @internal */
export const shared = {
  allocateBytes,
  concat,
  fail,
  integer,
  knownOptions,
  Loader,
  oneOf,
  optional,
  optionsOf,
  protoPieces,
  refuse,
  run,
  Task,
  taskStream,
  Tensor,
};
