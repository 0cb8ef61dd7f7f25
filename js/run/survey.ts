// Learns the dtypes and sizes of a model's values without holding them, and exposes them in parts.
import { TensorError } from "../base/errors.js";
import type { Task } from "../base/task.js";
import { call } from "../engine/jobs.js";
import { countOf, kindOf } from "../tensor/dtypes.js";
import * as core from "./generated.js";
import { namesOf, valueOf } from "./graph.js";
import { type Computed, type Runnable, type Sample, type Session, withSession } from "./session.js";

/** The search for values that the runtime refuses ends after this many failures, since each loads the model. */
const MOST_FAILURES = 64;

export const STRINGS = "It holds strings, which a run does not keep.";

export function outcomeOf({ dtype, shape }: Omit<Computed, "data">): core.Outcome {
  return dtype === "string" ? { kind: "unavailable", reason: STRINGS } : { kind: "tensor", dtype, shape };
}

export function byteLengthOf(outcome: core.Outcome | undefined): number {
  return outcome?.kind === "tensor" ? Math.ceil((countOf(outcome.shape) * kindOf(outcome.dtype).bits) / 8) : 0;
}

/** What the runtime gives for each of these values, by name. The model must be known to run as it is. */
export async function survey(
  model: Runnable,
  values: readonly core.FlowValue[],
  sample: Sample,
  task: Task,
): Promise<Map<string, core.Outcome>> {
  const outcomes = new Map<string, core.Outcome>();
  let failures = 0;
  async function search(part: readonly core.FlowValue[]): Promise<void> {
    if (!part[0]) return;
    const { appended, probes } = call(core.probeValues(part));
    const names = probes.flatMap(({ shape, empty }) => [shape, empty]);
    try {
      const results = await withSession(model, appended, task, (session) => session(sample, names));
      for (const { name, shape, empty } of probes) {
        const [{ data }, { dtype }] = [results.get(shape), results.get(empty)] as [Computed, Computed];
        outcomes.set(name, outcomeOf({ dtype, shape: Array.from(new BigInt64Array(data.slice().buffer), Number) }));
      }
    } catch (error) {
      if (!(error instanceof TensorError && error.code === "RUNTIME") || ++failures > MOST_FAILURES) throw error;
      const reason = `It cannot be made an output. With it, ${error.detail}`;
      if (part.length === 1) return void outcomes.set(part[0].name, { kind: "unavailable", reason });
      await search(part.slice(0, part.length >> 1));
      await search(part.slice(part.length >> 1));
    }
  }
  for (const { name, obstacle } of values) if (obstacle) outcomes.set(name, { kind: "unavailable", reason: obstacle });
  await search(values.filter(({ obstacle }) => !obstacle));
  task.report(1);
  return outcomes;
}

/** Consecutive items, as many at a time as fit the budget, and at least one. */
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

/** Lends `work` a session that gives these values. */
export function withExposed<T>(
  model: Runnable,
  values: readonly core.FlowValue[],
  task: Task,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  const hidden = new Set(values);
  for (const id of model.flow.outputs) hidden.delete(valueOf(model.flow, id));
  const appended = call(core.exposeValues([...hidden]));
  return withSession(model, appended, task, (session) => work((sample) => session(sample, namesOf(values))));
}
