// The public, plain-data account of a model's tensors.
import type { Catalog, Entry, Port, Quantized } from "../engine/records.js";
import { describe, type ErrorCode } from "../base/errors.js";
import { TensorType } from "../shape/tensor-type.js";
import { type DType, kindById } from "../tensor/dtypes.js";

/** One tensor of a model. Plain data: it survives structuredClone and JSON. */
export interface TensorInfo {
  /** The position in `Model.tensors`. Names can be empty, and can repeat across subgraphs. */
  readonly id: number;
  readonly name: string;
  /** The name where that says something. Otherwise one made from its consumer, such as "layer.0.dense.weight". */
  readonly label: string;
  /** "weight" is any learned values, biases and norm gains too. "constant" is shapes, indices, masks and the like. */
  readonly role: "weight" | "scale" | "zeroPoint" | "constant";
  /** null where the stored type is missing or unknown. */
  readonly dtype: DType | null;
  readonly shape: readonly number[];
  /** The shape of the real values: differs from `shape` for packed weights. */
  readonly logicalShape: readonly number[];
  /** Its size in the raw layout; of the text for strings; of both parts if sparse; 0 if broken. */
  readonly byteLength: number;
  readonly origin: "initializer" | "constant" | "attribute";
  /** The way down to its graph or function, such as ["If_3.then_branch"]; empty in the main graph. */
  readonly scope: readonly string[];
  /** The nodes that take it as an input. */
  readonly consumers: readonly { readonly node: string; readonly opType: string; readonly input: number }[];
  readonly sparse: { readonly nnz: number } | null;
  readonly external: { readonly location: string } | null;
  readonly quantization: QuantizationInfo | null;
  /** Set if it holds a quantizer's codes whose real values cannot be given, and says why. */
  readonly unresolved: string | null;
  /** What is known to be wrong from the metadata alone. A read can still find more. */
  readonly problem: { readonly code: ErrorCode; readonly message: string } | null;
}

/** How the graph says that a weight is quantized. */
export interface QuantizationInfo {
  /** The operator that the parameters were found on, or "annotation". */
  readonly source: string;
  /** "linear", or the table that the codes index: "nf4" or "fp4". More may be added. */
  readonly scheme: string;
  readonly bits: number;
  readonly granularity: "tensor" | "axis" | "block";
  /** An axis of `logicalShape`. null per tensor, and for blocks that run on across rows. */
  readonly axis: number | null;
  readonly blockSize: number | null;
  /** The scale is the product of these tensors' real values and `scaleFactor`. A bias has two. */
  readonly scaleIds: readonly number[];
  readonly scaleFactor: number;
  readonly zeroPointId: number | null;
  /** Applies where `zeroPointId` is null. */
  readonly defaultZeroPoint: number;
}

/** A name (the main graph's tensor wins over a subgraph's), an id, or an entry of `tensors`. */
export type TensorRef = string | number | TensorInfo;

/** An input or output of a model. */
export interface ValueInfo {
  readonly name: string;
  /** null for a sequence, map or optional, and where the type is missing. */
  readonly type: TensorType | null;
}

/** @internal */
export function valueInfoOf({ name, type }: Port): ValueInfo {
  return { name, type: type ? TensorType.ofRecord(type) : null };
}

function quantizationOf({ description }: Quantized): QuantizationInfo {
  const { axis = null, blockSize = null, zeroPointId = null } = description;
  return { ...description, axis, blockSize, zeroPointId };
}

function infoOf(entry: Entry, id: number, catalog: Catalog, scope: readonly string[]): TensorInfo {
  const { name, storage, broken, quantized, uses } = entry;
  const [values, indices] = [storage?.values, storage?.sparse?.indices];
  // Frozen, since reads rely on them.
  const shape = Object.freeze(storage?.sparse?.shape ?? values?.shape ?? broken?.shape ?? []);
  const dtype = values?.dtype ?? broken?.dtype;
  const nnz = storage?.sparse ? values?.shape[0] : broken?.nnz;
  const location = values?.location ?? indices?.location;
  const problem = broken?.error ?? entry.unreal;
  const consumers = [];
  for (let i = 0; i < uses.length; i += 2) {
    const [node, opType] = catalog.consumers[uses[i] as number] as [string, string];
    consumers.push({ node, opType, input: uses[i + 1] as number });
  }
  return {
    id,
    name,
    label: entry.label ?? name,
    role: entry.role,
    dtype: dtype === undefined ? null : kindById(dtype).name,
    shape,
    logicalShape: quantized ? Object.freeze(quantized.shape) : shape,
    byteLength: (values?.byteLength ?? 0) + (indices?.byteLength ?? 0),
    origin: entry.origin,
    scope,
    consumers,
    sparse: nnz === undefined ? null : { nnz },
    external: location === undefined ? null : { location },
    quantization: quantized ? quantizationOf(quantized) : null,
    unresolved: entry.unresolved ?? null,
    problem: problem ? { code: problem.code, message: describe({ ...problem, tensor: name }) } : null,
  };
}

/** @internal */
export function infosOf(catalog: Catalog): TensorInfo[] {
  // A parent comes before its children. The tensors of one scope share its path.
  const paths: (readonly string[])[] = [];
  for (const { parent, label } of catalog.scopes)
    paths.push(Object.freeze(paths.length === 0 ? [] : [...(paths[parent] ?? []), label]));
  return catalog.tensors.map((entry, id) => infoOf(entry, id, catalog, paths[entry.scope] ?? []));
}
