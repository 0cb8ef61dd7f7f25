// A model's main graph, as the core describes it for running.
import { fail } from "../base/errors.js";
import type { Task } from "../base/task.js";
import { Level, ready } from "../engine/engine.js";
import type { ModelHandle } from "../model/handle.js";
import { Model } from "../model/model.js";
import * as core from "./generated.js";

export interface Graph {
  readonly model: Model;
  readonly handle: ModelHandle;
  readonly flow: core.Flow;
  /** What messages call it, such as "candidate". */
  readonly title: string;
}

const flows = new WeakMap<Model, core.Flow>();

export async function graphOf(model: Model, argument: string, task: Task): Promise<Graph> {
  const handle = Model.handleOf(model, argument);
  if (model.metadata.format !== "onnx")
    fail("UNSUPPORTED", `The ${argument} has the format ${model.metadata.format}. Only an ONNX model can be run.`);
  handle.files.checkOpen();
  await ready(Level.writing);
  const flow = flows.get(model) ?? (await handle.run(core.scanFlow(handle.record.file), task));
  flows.set(model, flow);
  return { model, handle, flow, title: argument };
}

export const valueOf = (flow: core.Flow, id: number): core.FlowValue => flow.values[id] as core.FlowValue;

/** Those of the graph's outputs that a runtime can give. */
export const outputsOf = (flow: core.Flow): core.FlowValue[] =>
  Array.from(new Set(flow.outputs), (id) => valueOf(flow, id)).filter(({ obstacle }) => obstacle === null);

export const namesOf = (values: readonly core.FlowValue[]): string[] => values.map(({ name }) => name);
