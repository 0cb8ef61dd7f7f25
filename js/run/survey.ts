// Learns the dtypes and sizes of a model's values without holding them, and exposes them in parts.
import { TensorError } from "../base/errors.js";
import type { Task } from "../base/task.js";
import { call } from "../engine/jobs.js";
import { countOf, kindOf } from "../tensor/dtypes.js";
import * as core from "./generated.js";
import { namesOf, valueOf } from "./graph.js";
import type { Computed, Runnable, Sample, Session } from "./session.js";

/** The search for values that the runtime refuses ends after this many failures, since each loads the model. */
const MOST_FAILURES = 64;

/** @internal */
export const STRINGS = "It holds strings, which a run does not keep.";

/** @internal */
export function outcomeOf({ dtype, shape }: Pick<Computed, "dtype" | "shape">): core.Outcome {
  return dtype === "string" ? { kind: "unavailable", reason: STRINGS } : { kind: "tensor", dtype, shape };
}

/** @internal */
export function byteLengthOf(outcome: core.Outcome | undefined): number {
  return outcome?.kind === "tensor" ? Math.ceil((countOf(outcome.shape) * kindOf(outcome.dtype).bits) / 8) : 0;
}

function probe(model: Runnable, ids: readonly number[], sample: Sample, task: Task): Promise<core.Outcome[]> {
  const { appended, probes } = call(core.probeValues(ids.map((id) => valueOf(model.flow, id))));
  return model.withSession(appended, task, async (session) => {
    const values = await session(
      sample,
      probes.flatMap(({ shape, empty }) => [shape, empty]),
    );
    return ids.map((_, index) => {
      const [{ bytes }, { dtype }] = values.slice(2 * index, 2 * index + 2) as [Computed, Computed];
      return outcomeOf({ dtype, shape: Array.from(new BigInt64Array(bytes.slice().buffer), Number) });
    });
  });
}

/** @internal What the runtime gives for each of these values, by id. The model must be known to run as it is. */
export async function survey(
  model: Runnable,
  ids: readonly number[],
  sample: Sample,
  task: Task,
): Promise<Map<number, core.Outcome>> {
  const outcomes = new Map<number, core.Outcome>();
  let failures = 0;
  async function search(part: readonly number[]): Promise<void> {
    if (part.length === 0) return;
    try {
      const found = await probe(model, part, sample, task);
      part.forEach((id, index) => outcomes.set(id, found[index] as core.Outcome));
    } catch (error) {
      if (!(error instanceof TensorError && error.code === "RUNTIME") || ++failures > MOST_FAILURES) throw error;
      const reason = `It cannot be made an output. With it, ${error.detail}`;
      if (part.length === 1) return void outcomes.set(part[0] as number, { kind: "unavailable", reason });
      await search(part.slice(0, part.length >> 1));
      await search(part.slice(part.length >> 1));
    }
  }
  for (const id of ids) {
    const reason = valueOf(model.flow, id).obstacle;
    if (reason !== null) outcomes.set(id, { kind: "unavailable", reason });
  }
  await search(ids.filter((id) => !outcomes.has(id)));
  task.report(1);
  return outcomes;
}

/** @internal Consecutive items, as many at a time as fit the budget, and at least one. */
export function batchesOf<T>(items: readonly T[], sizeOf: (item: T) => number, budget: number): T[][] {
  const batches: T[][] = [];
  let room = -1;
  for (const item of items) {
    room -= sizeOf(item);
    if (room < 0) {
      batches.push([]);
      room = Math.max(0, budget - sizeOf(item));
    }
    batches.at(-1)?.push(item);
  }
  return batches;
}

/** @internal Lends `work` a function that computes these values for a sample. */
export function withExposed<T>(
  model: Runnable,
  ids: readonly number[],
  task: Task,
  work: (compute: (sample: Sample) => ReturnType<Session>) => Promise<T>,
): Promise<T> {
  const hidden = new Set(ids);
  for (const id of model.flow.outputs) hidden.delete(id);
  const names = namesOf(model.flow, ids);
  const appended = call(core.exposeValues(Array.from(hidden, (id) => valueOf(model.flow, id))));
  return model.withSession(appended, task, (session) => work((sample) => session(sample, names)));
}
