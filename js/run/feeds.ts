// From what a caller gives to what a runtime is fed.
import { integer, knownOptions, optionsOf, refuse } from "../base/arguments.js";
import { type ErrorCode, fail } from "../base/errors.js";
import { Task } from "../base/task.js";
import { arrayOf } from "../engine/files.js";
import { call } from "../engine/jobs.js";
import type { Model } from "../model/model.js";
import { Tensor } from "../tensor/tensor.js";
import * as core from "./generated.js";
import { type Graph, graphOf } from "./graph.js";
import type { Computed, Sample } from "./session.js";
import type { Feeds } from "./types.js";

function tensorsOf(made: readonly core.Feed[]): Record<string, Tensor> {
  return Object.fromEntries(
    made.map(({ name, value }) => [name, Tensor.fromBytes(arrayOf(value.data), value.dtype, value.shape, { name })]),
  );
}

/**
 * Made-up inputs that the model accepts, the same for the same `seed`. They find faults, but say little about
 * quality. `dims` gives sizes to named dimensions. Others are 1 for a batch, 224 for an image's sides and else 16.
 */
export async function makeFeeds(
  model: Model,
  options?: { seed?: number; dims?: Record<string, number> },
): Promise<Record<string, Tensor>> {
  const { seed = 0, dims } = knownOptions(options, ["seed", "dims"]);
  integer("seed", seed, 0, Number.MAX_SAFE_INTEGER);
  const sizes = Object.entries(optionsOf(dims, "dims")).map(([name, size]) => ({
    name,
    size: integer(`dims.${name}`, size, 0, Number.MAX_SAFE_INTEGER),
  }));
  const { flow } = await graphOf(model, "model", Task.start(undefined, 0));
  return tensorsOf(call(core.makeFeeds(flow.inputs, [], sizes, seed)));
}

/** @internal */
export function tensorsIn(feeds: Feeds, argument = "feeds"): Record<string, Tensor> {
  if (feeds === undefined || Symbol.iterator in optionsOf(feeds, argument))
    refuse(argument, "an object of tensors by name", feeds);
  const given = Object.entries(feeds).filter(([, tensor]) => tensor !== undefined);
  return Object.fromEntries(
    given.map(([name, tensor]) => [name, tensor instanceof Tensor ? tensor : Tensor.fromOrt(tensor)]),
  );
}

/** @internal Fills in what may be left out, and fails as `checkInputs` reports. `subject` starts the message. */
export function sampleOf({ model, flow }: Graph, feeds: Feeds, subject = ""): Sample {
  const given = tensorsIn(feeds);
  const shapes = Object.entries(given).map(([name, { shape }]) => ({ name, shape }));
  const filled = tensorsOf(call(core.makeFeeds(flow.inputs, shapes, [], null)));
  const problems = model.checkInputs(given).filter(({ tensor }) => !Object.hasOwn(filled, tensor));
  if (problems[0]) fail(problems[0].code as ErrorCode, subject + problems.map(({ message }) => message).join(" "));
  return { ...given, ...filled };
}

/**
 * The feeds of one model for another, which may lack an input, have its only one under another name, or take it in
 * another width, as a float16 model does.
 */
function adapted(feeds: Feeds, { model, handle }: Graph, other: Model): Feeds {
  const [onlyOwn, onlyOther] = [model, other].map(({ inputs }) => (inputs.length === 1 ? inputs[0] : undefined));
  const entries = Object.entries(tensorsIn(feeds)).flatMap(([name, tensor]): [string, Tensor][] => {
    const theirs = other.inputs.find((input) => input.name === name);
    const own = handle.header.inputs.find((input) => input.name === name) ?? (theirs && onlyOther && onlyOwn);
    if (!theirs) return [[name, tensor]];
    if (!own) return [];
    const dtype = own.type?.dtype ?? tensor.dtype;
    const isOtherWidth =
      dtype !== tensor.dtype &&
      tensor.dtype === theirs.type?.dtype &&
      dtype.includes("float") === tensor.dtype.includes("float");
    return [[own.name, isOtherWidth ? Tensor.from(tensor.values(), tensor.shape, { dtype }) : tensor]];
  });
  return Object.fromEntries(entries);
}

/** @internal `other` is the model that the same samples are meant for too. */
export function samplesOf(graph: Graph, samples: readonly Feeds[], other?: Model): Sample[] {
  if (!Array.isArray(samples) || samples.length === 0) refuse("samples", "an array of at least one sample", samples);
  return Array.from(samples as readonly Feeds[], (feeds, index) =>
    sampleOf(graph, other ? adapted(feeds, graph, other) : feeds, samples.length > 1 ? `Sample ${index}: ` : ""),
  );
}

/** @internal */
export function computedFrom(tensor: Tensor): Computed {
  return {
    dtype: tensor.dtype,
    shape: tensor.shape,
    data: tensor.dtype === "string" ? new Uint8Array() : tensor.bytes,
  };
}

/** @internal The rows of a value that the sample's attention mask keeps. */
export function unpadded(value: Computed, sample: Sample): Computed {
  if (value.dtype === "string") return value;
  const feeds = Object.entries(sample).flatMap(([name, tensor]) =>
    tensor.dtype === "string" ? [] : { name, value: computedFrom(tensor) },
  );
  const kept = call(core.unpadded(value, feeds));
  return { ...kept, data: arrayOf(kept.data) };
}
