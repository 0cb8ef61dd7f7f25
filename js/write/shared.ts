// The only way from this bundle into the main one. The build turns the import into one of that bundle.
import { Model } from "../model/model.js";

export { Model };

/** @internal */
export const {
  allocateBytes,
  concat,
  fail,
  integer,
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
} = Model.shared();
