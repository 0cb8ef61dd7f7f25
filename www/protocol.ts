// What the page and its worker say to each other.
import type { Progress, Slice } from "onnx-tensors";

export type Request = { call: number; method: string; argument: unknown } | { cancel: number };

export type Reply = { call: number } & ({ progress: Progress } | { result: unknown } | { failure: Failure });

/** An error as plain data: structured cloning would drop a TensorError's own fields. */
export interface Failure {
  code: string;
  message: string;
  /** The side file concerned. */
  location?: string;
}

export function toFailure(error: unknown): Failure {
  const { code, message, detail, location } = Object(error) as Partial<Record<keyof Failure | "detail", unknown>>;
  // Of a whole file, the tensor or the byte at which it came to light says nothing.
  const isOfFile = location !== undefined || code === "WRONG_FORMAT";
  return {
    code: typeof code === "string" ? code : "UNEXPECTED",
    message: String((isOfFile ? detail : undefined) ?? message ?? error),
    location: typeof location === "string" ? location : undefined,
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
  /** For a partial pair. */
  referenceSlice?: Slice;
  candidateSlice?: Slice;
}

/** An array of numbers that can be drawn: a tensor's values, or the difference of two tensors. */
export type Subject = TensorSubject | ErrorSubject;
