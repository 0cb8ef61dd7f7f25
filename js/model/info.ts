// The public, plain-data account of a model's tensors.
import { type Problem, problemOf } from "../base/errors.js";
import type { Task } from "../base/task.js";
import { arrayOf } from "../engine/files.js";
import * as core from "../engine/generated.js";
import { TensorType } from "../shape/tensor-type.js";
import type { DType } from "../tensor/dtypes.js";

/** One tensor of a model. Plain data: it survives structuredClone and JSON. */
export interface TensorInfo {
  /** The position in `Model.tensors`. Names can be empty, and can repeat across subgraphs. */
  readonly id: number;
  readonly name: string;
  /** The name where that says something. Otherwise one made from its consumer, such as "layer.0.dense.weight". */
  readonly label: string;
  /** "weight" is any learned values, biases and norm gains too. "constant" is shapes, indices, masks and the like. */
  readonly role: "weight" | "scale" | "zeroPoint" | "constant" | "activation";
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
  /** For an activation of a run: the node that computed it. */
  readonly producer?: { readonly node: string; readonly opType: string };
  readonly sparse: { readonly nnz: number } | null;
  readonly external: { readonly location: string } | null;
  readonly quantization: QuantizationInfo | null;
  /** Set if it holds a quantizer's codes whose real values cannot be given, and says why. */
  readonly unresolved: string | null;
  /** What is known to be wrong from the metadata alone. A read can still find more. */
  readonly problem: Problem | null;
}

/** How the file says that a weight is quantized. */
export interface QuantizationInfo {
  /** The operator that the parameters were found on, "annotation" or "gguf". */
  readonly source: string;
  /** "linear"; the table that the codes index, "nf4" or "fp4"; or a block type of ggml, such as "q4_k". More may be added. */
  readonly scheme: string;
  readonly bits: number;
  readonly granularity: "tensor" | "axis" | "block";
  /** An axis of `logicalShape`. null per tensor, and for blocks that run on across rows. */
  readonly axis: number | null;
  readonly blockSize: number | null;
  /** The scale is the product of these tensors' real values and `scaleFactor`. A bias has two. ggml's blocks hold scales of their own. */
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
export function valueInfoOf({ name, type }: core.Port): ValueInfo {
  return { name, type: type ? TensorType.ofRecord(type) : null };
}

const INFOS_PER_STEP = 1024;
const NO_CONSUMERS = Object.freeze([]);

/** Frozen, since reads rely on it. So one array can serve all the tensors of a shape. */
function sharedShape(shape: readonly number[], shapes: Map<string, readonly number[]>): readonly number[] {
  const key = shape.join();
  if (!shapes.has(key)) shapes.set(key, Object.freeze(shape));
  return shapes.get(key) ?? shape;
}

function infoOf(
  id: number,
  record: core.TensorInfo,
  nodes: core.Header["nodes"],
  scope: readonly string[],
  shapes: Map<string, readonly number[]>,
): TensorInfo {
  const { name, logicalShape, nnz, location, problem, producer } = record;
  const shape = sharedShape(record.shape, shapes);
  const consumerOf = ([index, input]: readonly [number, number]): TensorInfo["consumers"][number] => {
    const [node, opType] = nodes[index] as readonly [string, string];
    return { node, opType, input };
  };
  return {
    id,
    name,
    label: record.label ?? name,
    role: record.role,
    dtype: record.dtype,
    shape,
    logicalShape: logicalShape ? sharedShape(logicalShape, shapes) : shape,
    byteLength: record.byteLength,
    origin: record.origin,
    scope,
    consumers: record.consumers.length === 0 ? NO_CONSUMERS : record.consumers.map(consumerOf),
    ...(producer && { producer: { node: producer.node, opType: producer.opType } }),
    sparse: nnz === null ? null : { nnz },
    external: location === null ? null : { location },
    quantization: record.quantization,
    unresolved: record.unresolved,
    problem: problem && problemOf(problem, name),
  };
}

/** @internal Pauses now and then, since making the objects of a large model takes seconds. */
export async function infosOf(
  { scopes, nodes }: core.Header,
  { entries, starts, count }: core.Catalog,
  task: Task,
): Promise<readonly TensorInfo[]> {
  // The tensors of one scope share its path.
  const paths: (readonly string[])[] = [];
  for (const { parent, label } of scopes)
    paths.push(Object.freeze(paths.length === 0 ? [] : [...(paths[parent] ?? []), label]));
  const [infos, offsets] = [new Array<TensorInfo>(count), new Uint32Array(arrayOf(starts).buffer)];
  const [bytes, shapes] = [arrayOf(entries), new Map<string, readonly number[]>()];
  for (let id = 0; id < count; id++) {
    if (id % INFOS_PER_STEP === 0) await task.pause();
    const record = core.readTensorInfo({ bytes, at: offsets[id] as number });
    infos[id] = infoOf(id, record, nodes, paths[record.scope] ?? [], shapes);
  }
  return Object.freeze(infos);
}
