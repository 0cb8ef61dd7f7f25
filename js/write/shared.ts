export { integer, knownOptions, oneOf, optional, optionsOf, refuse } from "../base/arguments.js";
export { allocateBytes, concat } from "../base/bytes.js";
export { fail } from "../base/errors.js";
export { Task } from "../base/task.js";
export { Model } from "../model/model.js";
export { protoPieces } from "../tensor/encode.js";
export { Tensor } from "../tensor/tensor.js";
