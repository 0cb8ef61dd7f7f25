// The models that are open, each under a handle.
import type { Model, Pair } from "onnx-tensors";
import type { Failure } from "../protocol";

/** A side file whose size does not fit its model. */
export interface Misfit {
  failure: Failure;
  isAccepted: boolean;
}

interface Entry {
  model: Model;
  folder: string;
  /** Of a model that came by URL. */
  remote?: { url: string; headers?: Record<string, string> };
  /** The latest result of each kind of work on it. */
  results: Map<string, { key: string; value: unknown }>;
  /** By location. */
  misfits: Map<string, Misfit>;
  /** Of its latest comparison as the reference. A conversion cannot be sent to the page and back. */
  convertedPairs?: readonly Pair[];
  /** The handle of its latest run. */
  run?: number;
}

const opened = new Map<number, Entry>();
let lastHandle = 0;

export function entryOf(handle: number) {
  const entry = opened.get(handle);
  if (!entry) throw new Error("The model is no longer open.");
  return entry;
}

export const modelOf = (handle: number) => entryOf(handle).model;

/** Keeps a result for the next call with the same `inputs`, until the model closes or its side files change. */
export async function remembered<T>(handle: number, kind: string, inputs: unknown, make: () => Promise<T>): Promise<T> {
  const [{ results }, key] = [entryOf(handle), JSON.stringify(inputs)];
  const known = results.get(kind);
  if (known?.key === key) return known.value as T;
  const value = await make();
  results.set(kind, { key, value });
  return value;
}

export function hold(model: Model, folder = "", remote?: Entry["remote"]): number {
  opened.set(++lastHandle, { model, folder, remote, results: new Map(), misfits: new Map() });
  return lastHandle;
}

export async function close(handle: number) {
  const { model, run } = entryOf(handle);
  opened.delete(handle);
  if (run !== undefined) await close(run);
  await model.close();
}
