// The caller's onnxruntime: its sessions, its tensors and its errors.
import { integer, optionsOf, refuse } from "../base/arguments.js";
import { allocateBytes, concat, viewOf } from "../base/bytes.js";
import { fail, reasonOf, TensorError } from "../base/errors.js";
import type { Task } from "../base/task.js";
import type { OpenFile } from "../io/file.js";
import { kindOf } from "../tensor/dtypes.js";
import type { OrtTensorData } from "../tensor/ort.js";
import type { Tensor } from "../tensor/tensor.js";
import type * as core from "./generated.js";
import { type Graph, namesOf, outputsOf } from "./graph.js";
import type { RunOptions } from "./types.js";

/** The options of every call that runs a model. */
export const RUN_OPTIONS = ["signal", "onProgress", "runtime", "sessionOptions", "memoryBudget"] as const;

const MEMORY_BUDGET = 256 << 20;
const READ_BYTES = 16 << 20;
/** Only what is fatal. Its errors reach the caller in ours, and its warnings are about graphs that we changed. */
const QUIET = { logSeverityLevel: 4 };

interface OrtTensor {
  readonly type: string;
  readonly dims: readonly number[];
  getData(release: boolean): Promise<unknown>;
}

interface OrtSession {
  run(feeds: object, fetches: readonly string[], options: object): Promise<Record<string, OrtTensor>>;
  release(): Promise<void>;
}

interface Ort {
  InferenceSession: { create(model: Uint8Array, options: object): Promise<OrtSession> };
  Tensor: new (type: string, data: OrtTensorData["data"], dims: readonly number[]) => object;
}

export interface Backend {
  readonly ort: Ort;
  readonly sessionOptions: object;
}

/** Checked and complete feeds. */
export type Sample = Readonly<Record<string, Tensor>>;

/** The number of its values. */
export const sizeOf = (sample: Sample): number => Object.values(sample).reduce((sum, { size }) => sum + size, 0);

export const largestOf = (samples: readonly Sample[]): Sample =>
  samples.reduce((most, sample) => (sizeOf(sample) > sizeOf(most) ? sample : most));

/** A value that a run gave, in the raw layout. Strings have no bytes. */
export interface Computed extends core.Numbers {
  readonly data: Uint8Array;
}

/** By name. */
export type Results = Map<string, Computed>;

/** Runs a model once. Without `names`, it gives the model's own outputs. */
export type Session = (sample: Sample, names?: readonly string[]) => Promise<Results>;

/** A model's files in memory, and the backend that runs them. It outlives the model. */
export interface Runnable extends Backend, Pick<Graph, "flow" | "title"> {
  readonly bytes: Uint8Array;
  readonly sideFiles: readonly { path: string; data: Uint8Array }[];
}

export function backendOf({ runtime, sessionOptions }: Partial<RunOptions>, argument = "sessionOptions"): Backend {
  const ort = Object(runtime) as Partial<Ort>;
  if (typeof ort.InferenceSession?.create !== "function" || typeof ort.Tensor !== "function")
    refuse("runtime", "the module of onnxruntime-web or onnxruntime-node", runtime);
  return { ort: ort as Ort, sessionOptions: { ...optionsOf(sessionOptions, argument) } };
}

export function budgetOf({ memoryBudget = MEMORY_BUDGET }: Partial<RunOptions>): number {
  return integer("memoryBudget", memoryBudget, 1);
}

/** On WebGPU, onnxruntime refuses a call while another is under way. */
const lastCalls = new WeakMap<object, Promise<unknown>>();

function callRuntime<T>({ InferenceSession }: Ort, doing: string, call: () => Promise<T>): Promise<T> {
  const result = (lastCalls.get(InferenceSession) ?? Promise.resolve()).then(call);
  // It keeps neither the result nor the failure.
  const ignore = (): void => undefined;
  lastCalls.set(InferenceSession, result.then(ignore, ignore));
  return result.catch((cause: unknown) => {
    if (cause instanceof TensorError) throw cause;
    if (typeof cause !== "number") fail("RUNTIME", `onnxruntime cannot ${doing}: ${reasonOf(cause).trim()}`, { cause });
    fail("RUNTIME", `onnxruntime cannot ${doing}. It threw the number ${cause}, without a message.`, {
      cause,
      hint: "onnxruntime-web does that for an operator or a type that it lacks, and when memory runs out. onnxruntime-node says more.",
    });
  });
}

async function wholeFile(file: OpenFile, task: Task): Promise<Uint8Array> {
  if (file.view) return file.view(0, file.size);
  const bytes = allocateBytes(file.size);
  for (let start = 0; start < file.size; start += READ_BYTES) {
    await file.read(start, bytes.subarray(start, start + READ_BYTES), task.signal);
    task.report(start / file.size);
  }
  return bytes;
}

async function computedOf(tensor: OrtTensor): Promise<Computed> {
  const [dtype, shape, data] = [kindOf(tensor.type).name, [...tensor.dims], await tensor.getData(true)];
  return { dtype, shape, data: dtype === "string" ? new Uint8Array() : viewOf(data) };
}

export async function load({ model, handle, flow, title }: Graph, backend: Backend, task: Task): Promise<Runnable> {
  const files = [{ path: "", file: handle.files.main }];
  for (const { location, problem } of await model.sideFiles({ signal: task.signal })) {
    if (problem) fail(problem.code, problem.detail, { location, hint: problem.hint });
    files.push({ path: location, file: await handle.files.sideFile(location, task.part(0, 0)) });
  }
  const loaded = [];
  for (const [{ path, file }, share] of task.split(files, ({ file }) => file.size))
    loaded.push({ path, data: await wholeFile(file, share) });
  task.report(1);
  const [main, ...sideFiles] = loaded;
  return { ...backend, flow, title, bytes: main?.data as Uint8Array, sideFiles };
}

/**
 * Lends `work` a session of the model, with `appended` after its bytes. A changed model is not optimized, so that
 * what it computes does not depend on which of its values are outputs.
 */
export async function withSession<T>(
  { ort, sessionOptions, flow, title, bytes, sideFiles }: Runnable,
  appended: Uint8Array | null,
  task: Task,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  const options = {
    ...QUIET,
    ...(appended && { graphOptimizationLevel: "disabled" }),
    ...(sideFiles.length > 0 && { externalData: sideFiles }),
    ...sessionOptions,
  };
  await task.pause();
  // Always a copy, as the feeds are: onnxruntime-web's proxy takes their buffers away.
  const created = await callRuntime(ort, `load the ${title}`, () =>
    ort.InferenceSession.create(concat([bytes, appended ?? new Uint8Array()]), options),
  );
  const outputs = namesOf(outputsOf(flow));
  const session: Session = async (sample, names = outputs) => {
    const results: Results = new Map();
    await task.pause();
    if (names.length === 0) return results;
    await callRuntime(ort, `run the ${title}`, async () => {
      const feeds = Object.entries(sample).map(([name, tensor]) => {
        const { type, data, dims } = tensor.toOrt();
        return [name, new ort.Tensor(type, data, dims)] as const;
      });
      // Asked for only some of a model's outputs, onnxruntime-node 1.21 gives them the wrong names.
      const tensors = await created.run(Object.fromEntries(feeds), [...new Set([...names, ...outputs])], QUIET);
      for (const name of new Set(names)) results.set(name, await computedOf(tensors[name] as OrtTensor));
    });
    task.check();
    return results;
  };
  try {
    return await work(session);
  } finally {
    // Why the work failed matters more than why releasing did.
    await callRuntime(ort, "release a session", () => created.release()).catch(() => undefined);
  }
}
