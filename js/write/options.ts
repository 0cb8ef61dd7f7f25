// Checks what a caller asks of `rewrite`, and puts it as the core takes it.
import type { Model } from "../model/model.js";
import type * as core from "./generated.js";
import { fail, integer, oneOf, optional, optionsOf, protoPieces, refuse, Tensor } from "./shared.js";
import type { RewriteOptions, WeightFormat } from "./types.js";

const FORMATS: readonly WeightFormat[] = ["float16", "int8", "int4"];

function weightsOf(model: Model, { weights, maxBytes, keep }: RewriteOptions): core.Options["weights"] {
  optional("keep", keep, "function");
  if (weights === undefined && maxBytes === undefined) return [];
  if (weights !== undefined && maxBytes !== undefined) fail("INVALID_ARGUMENT", "Give weights or maxBytes, not both.");
  if (weights !== undefined && typeof weights !== "function") oneOf("weights", weights, FORMATS);
  return model.tensors.flatMap((info): core.Options["weights"] => {
    if (info.role !== "weight" || keep?.(info)) return [];
    if (typeof weights !== "function") return [[info.id, weights ?? null]];
    const format = weights(info);
    return format === undefined ? [] : [[info.id, oneOf("The result of weights", format, FORMATS)]];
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

function sideFileOf(location: RewriteOptions["externalData"]): core.SideFile {
  if (location === undefined) return { kind: "automatic" };
  if (location === false) return { kind: "never" };
  return typeof location === "string"
    ? { kind: "at", value: location }
    : refuse("externalData", "a string or false", location);
}

export function recordOf(model: Model, options: RewriteOptions): core.Options {
  return {
    maxBytes: options.maxBytes === undefined ? null : integer("maxBytes", options.maxBytes, 0),
    replacements: replacementsOf(model, options.replace),
    sideFile: sideFileOf(options.externalData),
    name: optional("name", options.name, "string") ?? "model.onnx",
    weights: weightsOf(model, options),
  };
}
