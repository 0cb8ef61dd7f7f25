// Checks what a caller asks of `rewrite`, and puts it as the core takes it.
import { integer, knownOptions, oneOf, optional, optionsOf, refuse, TASK_OPTIONS } from "../base/arguments.js";
import { fail } from "../base/errors.js";
import type { TensorInfo } from "../model/info.js";
import type { Model } from "../model/model.js";
import { protoPieces } from "../tensor/encode.js";
import { Tensor } from "../tensor/tensor.js";
import type * as core from "./generated.js";
import type { RewriteOptions, WeightFormat } from "./types.js";

const FORMATS: readonly WeightFormat[] = ["float16", "int8", "int4"];
const OPTIONS = [
  ...TASK_OPTIONS,
  "weights",
  "maxBytes",
  "set",
  "keep",
  "calibration",
  "replace",
  "externalData",
  "name",
] as const;

function exactly(option: string, format: WeightFormat | undefined): core.Goal | undefined {
  return format === undefined
    ? undefined
    : { kind: "exactly", value: oneOf(`The result of ${option}`, format, FORMATS) };
}

function weightsOf(model: Model, { weights, maxBytes, set, keep }: RewriteOptions): core.Wanted[] {
  optional("keep", keep, "function");
  optional("set", set, "function");
  if (weights !== undefined && maxBytes !== undefined) fail("INVALID_ARGUMENT", "Give weights or maxBytes, not both.");
  if (weights !== undefined && typeof weights !== "function") oneOf("weights", weights, FORMATS);
  function goalOf(info: TensorInfo): core.Goal | undefined {
    if (typeof weights === "function") return exactly("weights", weights(info));
    if (weights !== undefined) return { kind: "preferably", value: weights };
    return maxBytes === undefined ? undefined : { kind: "budget" };
  }
  return model.tensors.flatMap((info) => {
    if (info.role !== "weight" || keep?.(info)) return [];
    const goal = exactly("set", set?.(info)) ?? goalOf(info);
    return goal ? [{ id: info.id, goal }] : [];
  });
}

function replacementsOf(model: Model, replace: RewriteOptions["replace"]): core.Replacement[] {
  if (Symbol.iterator in optionsOf(replace, "replace")) refuse("replace", "a plain object", replace);
  return Object.entries(replace ?? {}).map(([name, tensor]) => {
    const raw = Tensor.unwrap(tensor, `replace[${JSON.stringify(name)}]`);
    const file = protoPieces(raw)[1] as Uint8Array;
    const data = { file, start: 0, end: file.length };
    return { id: model.tensor(name).id, dtype: raw.kind.name, shape: raw.shape, data };
  });
}

function externalDataOf(location: RewriteOptions["externalData"]): core.ExternalData {
  if (location === undefined) return { kind: "automatic" };
  if (location === false) return { kind: "never" };
  return typeof location === "string"
    ? { kind: "at", value: location }
    : refuse("externalData", "a string or false", location);
}

export function recordOf(model: Model, given: RewriteOptions | undefined): Omit<core.Options, "calibration"> {
  const options = knownOptions(given, OPTIONS);
  return {
    maxBytes: options.maxBytes === undefined ? null : integer("maxBytes", options.maxBytes, 0),
    replacements: replacementsOf(model, options.replace),
    externalData: externalDataOf(options.externalData),
    name: optional("name", options.name, "string") ?? "model.onnx",
    weights: weightsOf(model, options),
  };
}
