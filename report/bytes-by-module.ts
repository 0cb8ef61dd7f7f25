// A model's totals, and where its bytes go: by format, and by the modules that its labels name.
import type { TensorInfo } from "onnx-tensors";
import { displayName, formatBytes, formatPercent } from "./format";
import { grouped, sum } from "./lists";
import { product } from "./shapes";
import { formatOf } from "./tensor-facts";

/** The format, and the module, of all that is no weight and belongs to none. */
const CONSTANTS = "constants";
/** What follows this many parts of a label counts as one part. */
const DEEPEST_MODULE = 12;

/** A tensor, and the bytes that it answers for. */
interface Share {
  readonly info: TensorInfo;
  readonly format: string;
  readonly bytes: number;
}

/** A weight's share includes its scales and zero points. One that several use counts for the first. */
function sharesOf(tensors: readonly TensorInfo[]): Share[] {
  const counted = new Set<number>();
  function take({ id, byteLength, quantization }: TensorInfo): number {
    counted.add(id);
    const parameters = quantization ? [...quantization.scaleIds, quantization.zeroPointId ?? -1] : [];
    return parameters.reduce((bytes, id) => {
      const parameter = tensors[id];
      return parameter && parameter.role !== "weight" && !counted.has(id) ? bytes + take(parameter) : bytes;
    }, byteLength);
  }
  const weights = tensors
    .filter(({ role }) => role === "weight")
    .map((info) => ({ info, format: formatOf(info), bytes: take(info) }));
  const others = tensors.filter(({ id }) => !counted.has(id));
  return [...weights, ...others.map((info) => ({ info, format: CONSTANTS, bytes: info.byteLength }))];
}

/** Of a sparse weight only the entries count, and a broken one has no size that can be believed. */
const parametersOf = (info: TensorInfo): number =>
  info.role === "weight" && info.byteLength > 0 ? (info.sparse?.nnz ?? product(info.logicalShape)) : 0;

export interface Totals {
  /** Of all tensors. */
  readonly bytes: number;
  readonly weights: number;
  /** The values in the weights. Scales, zero points and constants do not count. */
  readonly parameters: number;
  /** With the weights' scales and zero points. 0 without weights. */
  readonly bitsPerWeight: number;
  /** Largest first. */
  readonly formats: readonly { format: string; tensors: number; parameters: number; bytes: number }[];
}

const bytesOf = (parts: readonly { bytes: number }[]): number => sum(parts, ({ bytes }) => bytes);

const largestFirst = (a: { bytes: number }, b: { bytes: number }): number => b.bytes - a.bytes;

/** `tensors` is all of `Model.tensors`. */
export function totalsOf(tensors: readonly TensorInfo[]): Totals {
  const formats = grouped(sharesOf(tensors), ({ format }) => format)
    .map(([format, shares]) => ({
      format,
      tensors: shares.length,
      parameters: sum(shares, ({ info }) => parametersOf(info)),
      bytes: bytesOf(shares),
    }))
    .sort(largestFirst);
  const ofWeights = (field: "tensors" | "parameters" | "bytes") =>
    sum(formats, (total) => (total.format === CONSTANTS ? 0 : total[field]));
  const parameters = ofWeights("parameters");
  return {
    bytes: bytesOf(formats),
    weights: ofWeights("tensors"),
    parameters,
    bitsPerWeight: parameters > 0 ? (8 * ofWeights("bytes")) / parameters : 0,
    formats,
  };
}

/** A module of the model, or one tensor. */
export interface Module {
  /** Such as "encoder.layer.0". Empty for the whole model. */
  readonly path: string;
  /** The end of the path, after that of the module above. */
  readonly name: string;
  readonly bytes: number;
  readonly tensors: number;
  /** The formats in it, largest first. */
  readonly formats: readonly { readonly format: string; readonly bytes: number }[];
  /** Largest first. None for a tensor, and never only one below the top. */
  readonly children: readonly Module[];
  /** For a tensor. */
  readonly id?: number;
}

/** The modules that a label leads through, and last the tensor's own name. */
export function labelParts(label: string): string[] {
  const parts = label.split(/[./]/).filter(Boolean);
  if (parts.length > DEEPEST_MODULE) parts.push(parts.splice(DEEPEST_MODULE).join("."));
  return parts.length > 0 ? parts : [displayName(label)];
}

/** Several modules or tensors taken as one. */
export function joinModules(path: string, name: string, children: Module[]): Module {
  const formats = children.flatMap((child) => child.formats);
  return {
    path,
    name,
    bytes: bytesOf(children),
    tensors: sum(children, ({ tensors }) => tensors),
    formats: grouped(formats, ({ format }) => format)
      .map(([format, parts]) => ({ format, bytes: bytesOf(parts) }))
      .sort(largestFirst),
    children: children.sort(largestFirst),
  };
}

function modulesAt(depth: number, shares: (Share & { parts: string[] })[]): Module[] {
  const endsHere = ({ parts }: { parts: string[] }): boolean => depth === parts.length - 1;
  const modules = shares.filter(endsHere).map(({ info: { label, id }, parts, format, bytes }): Module => {
    return { path: label, name: parts[depth] ?? "", bytes, tensors: 1, formats: [{ format, bytes }], children: [], id };
  });
  const deeper = shares.filter((share) => !endsHere(share));
  for (const [name, group] of grouped(deeper, ({ parts }) => parts[depth] ?? "")) {
    const children = modulesAt(depth + 1, group);
    const only = children.length === 1 && children[0];
    const path = group[0]?.parts.slice(0, depth + 1).join(".") ?? name;
    modules.push(only ? { ...only, name: `${name}.${only.name}` } : joinModules(path, name, children));
  }
  return modules;
}

/** The whole model as a tree. `tensors` is all of `Model.tensors`. */
export function bytesByModule(tensors: readonly TensorInfo[]): Module {
  const shares = sharesOf(tensors).map((share) => {
    const { label } = share.info;
    return { ...share, parts: share.format === CONSTANTS ? [CONSTANTS, displayName(label)] : labelParts(label) };
  });
  return joinModules("", "", modulesAt(0, shares));
}

/**
 * At most `count` modules and tensors that do not overlap, largest first, for a list. A module with more than
 * half of the bytes is replaced by its parts.
 */
export function largestModules(whole: Module, count: number): Module[] {
  const opened = (module: Module): Module[] =>
    module.children.length > 0 && module.bytes > whole.bytes / 2 ? module.children.flatMap(opened) : [module];
  return whole.children.flatMap(opened).sort(largestFirst).slice(0, count);
}

/** Says so where one weight explains much of a model's size. */
export function dominantWeight(whole: Module): string | undefined {
  const large = (module: Module): Module[] =>
    module.bytes <= whole.bytes / 4 ? [] : module.id === undefined ? module.children.flatMap(large) : [module];
  const [largest] = large(whole).sort(largestFirst);
  const format = largest?.formats[0]?.format;
  if (!largest || whole.tensors < 2 || format === CONSTANTS) return undefined;
  const share = formatPercent(largest.bytes / whole.bytes);
  return `${formatBytes(largest.bytes)} of ${formatBytes(whole.bytes)} (${share}) is one ${format} weight: ${displayName(largest.path)}`;
}
