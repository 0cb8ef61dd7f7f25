import { knownOptions, optional } from "../base/arguments.js";
import { Task } from "../base/task.js";
import { ModelHandle } from "../model/handle.js";
import { Model } from "../model/model.js";
import { Activations } from "./activations.js";
import { sampleOf } from "./feeds.js";
import * as core from "./generated.js";
import { graphOf, valueOf } from "./graph.js";
import { backendOf, budgetOf, load, RUN_OPTIONS, withSession } from "./session.js";
import { outcomeOf, survey } from "./survey.js";
import type { Feeds, RunOptions } from "./types.js";

/**
 * Runs a model on one sample. The result is a model whose tensors are the outputs of the main graph's nodes, in the
 * order of execution, so that reads, statistics, `toNpz` and `compareModels` work on it. The first NON_FINITE or
 * FLOAT16_OVERFLOW of its `validate({ values: true })` is where that trouble began. The graph's own outputs come from
 * the model as it is, and with `activations: false` there are no others. A run holds no session between calls.
 */
export async function runModel(
  model: Model,
  feeds: Feeds,
  options: RunOptions & { activations?: boolean },
): Promise<Model> {
  const given = knownOptions(options, [...RUN_OPTIONS, "activations"]);
  const [backend, budget] = [backendOf(given), budgetOf(given)];
  const wantsAll = optional("activations", given.activations, "boolean") ?? true;
  const task = Task.start(options, Model.handleOf(model, "model").byteLength + 100);
  const graph = await graphOf(model, "model", task.part(0, 0.05));
  const [{ flow }, sample] = [graph, sampleOf(graph, feeds)];
  const runnable = await load(graph, backend, task.part(0.05, 0.25));
  const outputs = await withSession(runnable, null, task, (session) => session(sample));
  task.report(0.5);

  const declared = new Set(flow.outputs);
  const isComputed = ({ node, quantizedAs }: core.FlowValue): boolean => node !== null && quantizedAs === null;
  const ids = [...flow.values.keys()].filter((id) => declared.has(id) || (wantsAll && isComputed(valueOf(flow, id))));
  const hidden = ids.map((id) => valueOf(flow, id)).filter(({ name }) => !outputs.has(name));
  const outcomes = await survey(runnable, hidden, sample, task.part(0.5, 0.7));
  for (const [name, output] of outputs) outcomes.set(name, outcomeOf(output));
  const listings = ids.map((value) => ({ value, outcome: outcomes.get(valueOf(flow, value).name) as core.Outcome }));
  const activations = new Activations(runnable, sample, listings, outputs, budget);
  await activations.computeFirstBatch(task);
  task.report(1);
  return Model.wrap(await ModelHandle.open(activations, { signal: task.signal }, () => core.listRun(flow, listings)));
}
