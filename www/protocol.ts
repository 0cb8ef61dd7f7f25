// What the page and its worker say to each other.
import type { ErrorFacts, Progress, Slice, TensorError, TensorInfo } from "onnx-tensors";

export type Request = { call: number; method: string; argument: unknown } | { cancel: number };

export type Reply = { call: number } & ({ progress: Progress } | { result: unknown } | { failure: Failure });

/** An error as plain data: structured cloning would drop a TensorError's own fields. */
export interface Failure extends Omit<ErrorFacts, "byteOffset"> {
  code: string;
  /** Without the hint. */
  message: string;
}

/** An error of the viewer's own. `code` chooses the remedy. */
export const refusal = (message: string, code = "INVALID_ARGUMENT") => Object.assign(new Error(message), { code });

export function toFailure(error: unknown): Failure {
  const facts = Object(error) as Partial<TensorError>;
  const { code, message, detail, tensor, location, hint, option, status, expected, found } = facts;
  // Of a whole file, the tensor at which it came to light says nothing.
  const subject = tensor && location === undefined && code !== "IO" ? `${tensor}: ` : "";
  return {
    code: typeof code === "string" ? code : "UNEXPECTED",
    message: detail === undefined ? String(message ?? error) : subject + detail,
    ...{ location, hint, option, status, expected, found },
  };
}

/** A file with its path inside the folder that it came in. */
export interface PickedFile {
  path: string;
  file: File;
}

export const folderOf = (path: string) => path.replace(/[^/]*$/, "");

/** `others` are the files that came with it, of which some may be its side files. */
export type ModelSource = { url: string } | { main: PickedFile; others: PickedFile[] };

/** A tensor of one of the models that the worker holds. */
export interface TensorKey {
  model: number;
  id: number;
}

export interface TensorSubject extends TensorKey {
  stored: boolean;
}

export interface ErrorSubject {
  reference: TensorKey;
  candidate: TensorKey;
  transposed: boolean;
  referenceSlice: Slice;
  candidateSlice: Slice;
  conversion: string | null;
}

/** An array of numbers that can be drawn: a tensor's values, or the difference of two tensors. */
export type Subject = TensorSubject | ErrorSubject;

/** From 65520 on, rounding to float16 gives infinity. */
export const overflowsFloat16 = (min: number, max: number) => Math.max(-min, max) >= 65520;

/** These pack their codes along the last axis, low bits first, as ONNX packs uint4 and uint2. */
const PACKING_OPERATORS = ["MatMulNBits", "GatherBlockQuantized", "QMoE"];

/** Whether its stored values are shown unpacked, as one code for each real value. */
export const isShownUnpacked = ({ quantization, dtype, shape, logicalShape, problem }: TensorInfo) =>
  PACKING_OPERATORS.includes(quantization?.source ?? "") &&
  dtype === "uint8" &&
  !problem &&
  shape.join() !== logicalShape.join();

/** A module of a model, by its path, without its `skipped` largest parts. */
export interface ModuleKey {
  path: string;
  skipped: number;
}

/** Inputs to run a model on. `id` tells one choice from another, since files cannot be compared. */
export type Samples = { id: number } & (
  | { kind: "random" }
  | { kind: "files"; files: PickedFile[] }
  | { kind: "text"; text: string; /** Absent to look beside the model's URL. */ tokenizer?: File }
);

export type Provider = "wasm" | "webgpu";
