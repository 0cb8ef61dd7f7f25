// Runs a model, alone or against a reference. The run stays open as one more model, whose tensors are its activations.
import type { Model, TaskOptions } from "onnx-tensors";
import type { ActivationDistance, RunComparison } from "onnx-tensors/run";
import { labelParts } from "../../report/bytes-by-module";
import { displayName, formatFigure, formatShape } from "../../report/format";
import { grouped } from "../../report/lists";
import { partOf } from "../../report/progress";
import { culpritText, firstTroubles, type Trouble } from "../../report/run";
import { MADE_UP_NOTE, samplesText } from "../../report/samples";
import { unravel } from "../../report/shapes";
import { hasMagnitude, hasStoredValues } from "../../report/values";
import type { Provider, Samples } from "../protocol";
import type { Section } from "./depth";
import { close, entryOf, hold, modelOf } from "./models";
import { outputLines, type OutputLine } from "./outputs";
import { backendOf, sessionOptionsOf } from "./runtime";
import { samplesFor } from "./samples";

/** "both" is WebGPU against wasm. */
export type Backend = Provider | "both";

export type Ran = Awaited<ReturnType<typeof run>>;
export type Activation = Ran["activations"][number];

interface Running {
  models: { candidate: number; reference?: number };
  samples: Samples;
  backend: Backend;
}

async function describeOutputs(model: Model, ran: Model, { signal }: TaskOptions): Promise<OutputLine[]> {
  const lines: OutputLine[] = [];
  const names = new Set(model.outputs.map(({ name }) => name));
  for (const info of ran.tensors.filter(({ name }) => names.has(name))) {
    const { name, dtype, shape, problem } = info;
    const stats = hasStoredValues(info) && dtype && hasMagnitude(dtype) ? await ran.stats(info, { signal }) : undefined;
    const isAlarming = stats !== undefined && stats.nans + stats.infinities > 0;
    const facts = [
      problem?.detail ?? `${formatShape(shape)} ${dtype}`,
      typeof stats?.min === "number" && `from ${formatFigure(stats.min)} to ${formatFigure(stats.max ?? NaN)}`,
      isAlarming && "with NaN or infinity",
    ];
    lines.push({ name, text: `${name}: ${facts.filter(Boolean).join(", ")}`, isAlarming });
  }
  return lines;
}

/** Runs of nodes in one numbered block, in the order of execution. */
function sectionsOf({ activations, culprit }: RunComparison) {
  const sections: Section<ActivationDistance & { label: string; isCulprit: boolean }>[] = [];
  for (const activation of activations) {
    const parts = labelParts(activation.node || activation.name);
    const number = parts.findIndex((part) => /^\d+$/.test(part));
    const name = number > 0 ? parts.slice(number - 1, number + 1).join(".") : "";
    if (sections.at(-1)?.name !== name) sections.push({ path: name, name, items: [] });
    sections.at(-1)?.items.push({ ...activation, label: activation.name, isCulprit: activation === culprit });
  }
  return sections;
}

function activationsOf(ran: Model, troubles: Trouble[], traced?: RunComparison) {
  const distances = new Map(traced?.activations.map((distance) => [distance.candidateName, distance]));
  const firsts = new Map(grouped(troubles, ({ diagnostic }) => diagnostic.tensor));
  return ran.tensors.map(({ name, dtype, shape, producer, problem }) => {
    const { code, index } = firsts.get(name)?.[0]?.diagnostic ?? {};
    const troubleMark = code && (code === "NON_FINITE" ? "first NaN or ∞" : "first overflow");
    return {
      name,
      label: displayName(name),
      facts: problem ? "Not available" : `${formatShape(shape)} · ${dtype}`,
      opType: producer?.opType,
      distance: distances.get(name),
      mark: name === traced?.culprit?.candidateName ? "culprit" : troubleMark,
      place: index === undefined ? undefined : unravel(index, shape),
    };
  });
}

export async function run({ models, samples, backend }: Running, task: TaskOptions) {
  const { checkOutputs, compareRuns, runModel } = await import("onnx-tensors/run");
  const model = modelOf(models.candidate);
  const reference = models.reference === undefined ? backend === "both" && model : modelOf(models.reference);
  const options = await backendOf(backend === "wasm" ? "wasm" : "webgpu");
  const prepared = await samplesFor(models.candidate, samples, task);
  const { feeds, expected } = prepared;

  const split = reference ? 0.6 : 0.1;
  const both = { sessionOptions: sessionOptionsOf("wasm"), candidateSessionOptions: options.sessionOptions };
  const traced = reference
    ? await compareRuns(reference, model, feeds, {
        ...partOf(task, 0, split),
        ...options,
        ...(backend === "both" && both),
        activations: true,
      })
    : undefined;
  const checked =
    traced ??
    ((expected || feeds.length > 1) &&
      (await checkOutputs(model, feeds, { ...partOf(task, 0, split), ...options, expected })));
  // The first sample that goes wrong is the one to look into.
  const shown = (checked && checked.nonFiniteOutputs[0]?.sample) || 0;
  const ran = await runModel(model, feeds[shown] ?? {}, { ...partOf(task, split, 0.9), ...options });
  const troubles = await firstTroubles(ran, partOf(task, 0.9, 1));
  const outputs = await describeOutputs(model, ran, task);

  task.signal?.throwIfAborted();
  const entry = entryOf(models.candidate);
  const [earlier, handle] = [entry.run, (entry.run = hold(ran))];
  if (earlier !== undefined) await close(earlier);
  const measured = checked ? outputLines(checked, model) : [];
  const isMeasured = new Set(measured.map(({ name }) => name));
  return {
    handle,
    facts: [
      `Run on ${samplesText(prepared)}.`,
      feeds.length > 1 && `The activations are those of sample ${shown}, counted from 0.`,
      expected && !traced && "The outputs are measured against those of the test.",
      prepared.isMadeUp && MADE_UP_NOTE,
    ].filter((fact) => typeof fact === "string"),
    findings: [
      ...(traced ? [{ text: culpritText(traced), name: traced.culprit?.candidateName }] : []),
      ...troubles.map(({ text, diagnostic }) => ({ text, name: diagnostic.tensor })),
    ].sort((a, b) => Number(a.name === undefined) - Number(b.name === undefined)),
    outputs: [...measured, ...outputs.filter(({ name }) => !isMeasured.has(name))],
    activations: activationsOf(ran, troubles, traced),
    sections: traced && sectionsOf(traced),
  };
}
