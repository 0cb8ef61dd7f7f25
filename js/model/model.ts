import { knownOptions, optional, refuse, TASK_OPTIONS } from "../base/arguments.js";
import { Task, type TaskOptions } from "../base/task.js";
import { type Diagnostic, fail, inTensor, type Problem, problemOf, quote } from "../base/errors.js";
import { sideFiles } from "../engine/generated.js";
import type { ExternalData } from "../io/side-files.js";
import type { OpenOptions } from "../io/model-files.js";
import type { ByteSource, Source } from "../io/source.js";
import type { Overview, Stats, StatsOptions } from "../tensor/analysis.js";
import type { OrtTensorLike } from "../tensor/ort.js";
import { SparseTensor, Tensor } from "../tensor/tensor.js";
import { type TensorInfo, type TensorRef, type ValueInfo, valueInfoOf } from "./info.js";
import { type AxisStats, gather, readStatsByAxis } from "./by-axis.js";
import { ModelHandle } from "./handle.js";
import { checkInputs } from "./inputs.js";
import { writeNpy, writeNpz } from "./npz.js";
import { floatChunks, readFloats, type ReadOptions, readOverview, readSparse, readStats, readStored } from "./reads.js";
import { namesOf } from "./names.js";
import { validate } from "./validate.js";

/**
 * Reads a model's structure and steps over its weights. A broken tensor does not stop it. A lone
 * TensorProto or SparseTensorProto file opens as a model with that one initializer. So does a safetensors
 * file with its tensors, or the index of several, whose shards are then side files; a GGUF file, or the first
 * part of a split one; and a NumPy `.npy` or `.npz` file.
 */
export async function openModel(source: Source, options?: OpenOptions): Promise<Model> {
  return Model.wrap(await ModelHandle.open(source, options));
}

/** An open model. It holds the metadata, and reads weights from its source when they are asked for. */
export class Model {
  /** In file order. */
  readonly tensors: readonly TensorInfo[];
  /** What a caller must feed: graph inputs that have an initializer are left out. */
  readonly inputs: readonly ValueInfo[];
  readonly outputs: readonly ValueInfo[];
  readonly metadata: {
    readonly format: "onnx" | "safetensors" | "gguf" | "npy" | "npz" | "run";
    readonly irVersion: number;
    readonly producer: string;
    readonly producerVersion: string;
    readonly opsets: readonly { readonly domain: string; readonly version: number }[];
    readonly properties: readonly { readonly key: string; readonly value: string }[];
    /** How often each operator appears, in subgraphs and functions too. The standard domain is "". */
    readonly operators: readonly { readonly domain: string; readonly opType: string; readonly count: number }[];
  };
  readonly #handle: ModelHandle;
  readonly #named: (name: string) => TensorInfo | undefined;

  private constructor(handle: ModelHandle) {
    if (!(handle instanceof ModelHandle)) fail("INVALID_ARGUMENT", "Model has no public constructor. Use openModel.");
    const { inputs, outputs, metadata } = handle.header;
    this.tensors = handle.tensors;
    this.inputs = inputs.filter((port) => !port.hasInitializer).map(valueInfoOf);
    this.outputs = outputs.map(valueInfoOf);
    this.metadata = metadata;
    this.#handle = handle;
    this.#named = namesOf(handle.tensors);
  }

  /** @internal */
  static wrap(handle: ModelHandle): Model {
    return new Model(handle);
  }

  /** @internal */
  static handleOf(model: unknown, argument: string): ModelHandle {
    return model instanceof Model ? model.#handle : refuse(argument, "a Model", model);
  }

  /**
   * The entry of `tensors` that a name, an id or a copy of an entry means. A label will do, and so will the name that
   * a weight had before it was quantized, if only one tensor has it. NOT_FOUND if there is none.
   */
  tensor(tensor: TensorRef): TensorInfo {
    if (typeof tensor === "string") {
      return (
        this.#named(tensor) ?? fail("NOT_FOUND", "The model has no tensor of this name. See model.tensors.", { tensor })
      );
    }
    const id: unknown = typeof tensor === "object" ? tensor?.id : tensor;
    if (!Number.isInteger(id)) refuse("tensor", "a name, an id or an entry of tensors", tensor);
    const info =
      this.tensors[id as number] ??
      fail("NOT_FOUND", `The model has ${this.tensors.length} tensors, so none has the id ${id}.`);
    if (typeof tensor === "object" && tensor.name !== info.name) {
      fail("NOT_FOUND", `Tensor ${id} of this model is ${quote(info.name)}. The entry given is of another model.`);
    }
    return info;
  }

  async #on<T>(tensor: TensorRef, read: (model: ModelHandle, info: TensorInfo) => Promise<T>): Promise<T> {
    const info = this.tensor(tensor);
    try {
      return await read(this.#handle, info);
    } catch (error) {
      throw inTensor(error, info.name);
    }
  }

  /** Stored values; a sparse tensor is made dense. `slice` applies to `shape`. Borrows a source that is bytes. */
  read(tensor: TensorRef, options?: ReadOptions): Promise<Tensor> {
    return this.#on(tensor, (model, info) => readStored(model, info, options)).then(Tensor.wrap);
  }

  /** A sparse tensor as it is stored. INVALID_ARGUMENT for a dense one. */
  readSparse(tensor: TensorRef, options?: TaskOptions): Promise<SparseTensor> {
    return this.#on(tensor, (model, info) => readSparse(model, info, options)).then(SparseTensor.wrap);
  }

  /**
   * Real values: dequantized where the graph says how, and sliced by `logicalShape`. `out` must hold
   * them all; the filled part is returned.
   */
  readFloat32<Memory extends ArrayBufferLike = ArrayBuffer>(
    tensor: TensorRef,
    options?: ReadOptions & { out?: Float32Array<Memory> },
  ): Promise<Float32Array<Memory>>;
  readFloat32(tensor: TensorRef, options?: ReadOptions & { out?: Float32Array }): Promise<Float32Array> {
    return this.#on(tensor, (model, info) => readFloats(model, info, options));
  }

  /**
   * Real values at these indices of one axis (0 by default), as NumPy's `take`: an embedding's rows for some
   * token ids. Indices may repeat, be in any order, and count from the end. Only their rows are fetched, all at once.
   */
  gather<Memory extends ArrayBufferLike = ArrayBuffer>(
    tensor: TensorRef,
    indices: ArrayLike<number> | ArrayLike<bigint>,
    options?: TaskOptions & { axis?: number; stored?: boolean; out?: Float32Array<Memory> },
  ): Promise<Float32Array<Memory>>;
  gather(
    tensor: TensorRef,
    indices: ArrayLike<number | bigint>,
    options?: TaskOptions & { axis?: number; stored?: boolean; out?: Float32Array },
  ): Promise<Float32Array> {
    return this.#on(tensor, (model, info) => gather(model, info, indices, options));
  }

  /**
   * Real values, for tensors too large for one array. A chunk's `values` last until the next one is
   * asked for, and `index` is the position of its first value in what is read.
   */
  async *chunks(
    tensor: TensorRef,
    options?: ReadOptions,
  ): AsyncIterable<{ index: number; values: Float32Array<ArrayBuffer> }> {
    const info = this.tensor(tensor);
    try {
      yield* floatChunks(this.#handle, info, options);
    } catch (error) {
      throw inTensor(error, info.name);
    }
  }

  /**
   * Of the real values, or with `stored` of the stored ones. An unquantized tensor keeps its
   * precision: float64 1e308 is finite.
   */
  stats(tensor: TensorRef, options?: ReadOptions & StatsOptions): Promise<Stats> {
    return this.#on(tensor, (model, info) => readStats(model, info, options));
  }

  /** Statistics at each index of one axis of `logicalShape`, in one pass. A negative axis counts from the end. */
  statsByAxis(tensor: TensorRef, axis: number, options?: TaskOptions & { stored?: boolean }): Promise<AxisStats> {
    return this.#on(tensor, (model, info) => readStatsByAxis(model, info, axis, options));
  }

  /** A matrix (leading axes fold into rows) of real or `stored` values, reduced to at most `rows` by `columns` cells. */
  overview(tensor: TensorRef, options: ReadOptions & { rows: number; columns: number }): Promise<Overview> {
    return this.#on(tensor, (model, info) => readOverview(model, info, options));
  }

  /** Every problem with every tensor. `values: true` also reads them all, for NaN, infinity and what float16 cannot hold. */
  validate(options?: TaskOptions & { values?: boolean }): Promise<Diagnostic[]> {
    return validate(this.#handle, options);
  }

  /**
   * Missing, unknown and mistyped feeds, and a named dimension that is given two sizes. A feed may
   * override an initializer that the graph lists as an input.
   */
  checkInputs(feeds: Record<string, Tensor | OrtTensorLike>): Diagnostic[] {
    return checkInputs(this.#handle.header.inputs, feeds);
  }

  /** One tensor as a NumPy `.npy` file, written as it is read. It is dequantized unless `stored`. */
  toNpy(tensor: TensorRef, options?: TaskOptions & { stored?: boolean }): ReadableStream<Uint8Array<ArrayBuffer>> {
    const given = knownOptions(options, [...TASK_OPTIONS, "stored"]);
    return writeNpy(this.#handle, this.tensor(tensor), given);
  }

  /**
   * A NumPy `.npz` archive, written as it is read. Quantized tensors are dequantized unless `stored`.
   * If a tensor is broken or `unresolved` the stream fails: list the others in `tensors`. A key is the
   * tensor's own name, unless that repeats or could lead out of the folder that the archive is unpacked in.
   * The stream's `keys` has each tensor's.
   */
  toNpz(
    options?: TaskOptions & { tensors?: readonly TensorRef[]; stored?: boolean },
  ): ReadableStream<Uint8Array<ArrayBuffer>> & { readonly keys: ReadonlyMap<TensorInfo, string> } {
    const { tensors = this.tensors, ...rest } = knownOptions(options, [...TASK_OPTIONS, "tensors", "stored"]);
    if (!Array.isArray(tensors)) refuse("tensors", "an array", tensors);
    const chosen = new Set((tensors as readonly TensorRef[]).map((tensor) => this.tensor(tensor)));
    return writeNpz(this.#handle, [...chosen], rest);
  }

  /**
   * Each side file that the model names. `problem` says why it cannot be used, and `warning` why it is probably
   * another variant's. Reads no weights.
   */
  async sideFiles(
    options?: TaskOptions,
  ): Promise<{ location: string; problem: Problem | null; warning: Problem | null }[]> {
    const task = Task.start(knownOptions(options, TASK_OPTIONS), 0);
    const files = await this.#handle.run(sideFiles(this.#handle.record), task);
    return files.map(({ location, problem, warning }) => ({
      location,
      problem: problem && problemOf(problem),
      warning: warning && problemOf(warning),
    }));
  }

  /** The bytes of the model's own file, or of the side file at one of its locations. They can be read until `close`. */
  async openFile(location?: string, options?: TaskOptions): Promise<ByteSource> {
    const task = Task.start(knownOptions(options, TASK_OPTIONS), 0);
    return this.#handle.files.byteSource(optional("location", location, "string"), task);
  }

  /** Supplies side files after opening. They are tried before those that the model had. */
  addExternalData(externalData: ExternalData): void {
    this.#handle.files.sideFiles.add(externalData);
  }

  /** Releases the files that `openModel` opened. Later reads fail; tensors that were read stay usable. */
  close(): Promise<void> {
    return this.#handle.files.close();
  }
}
