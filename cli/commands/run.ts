import path from "node:path";
import type { Model, Stats, TensorInfo } from "onnx-tensors";
import { formatCount, formatFigure, formatShape, plural } from "../../report/format";
import { firstTroubles, type Trouble } from "../../report/run";
import { MADE_UP_NOTE, samplesText } from "../../report/samples";
import { parseCount, repeated, subcommand } from "../arguments";
import { Refusal } from "../failure";
import { downloaded, openInput, type Input } from "../input";
import { printJson } from "../json";
import { identity, writeFiles } from "../output-files";
import { withProgress } from "../progress";
import { inputsOption, textOption, tokenizerOption, trialOf, type Trial } from "../samples";
import { printTable, type Column } from "../table";
import { matching } from "../tensors";
import { print, printRest, warn } from "../terminal";

/** A language model's cache is dozens of outputs. */
const LISTED_OUTPUTS = 12;

interface Output {
  readonly tensor: TensorInfo;
  /** null for what is no tensor of numbers. */
  readonly stats: Stats | null;
}

const statistic = (title: string, pick: (stats: Stats) => number | null): Column<Output> => ({
  title,
  text: ({ stats }) => {
    const value = stats && pick(stats);
    return value === null ? "" : formatFigure(value, Number.isInteger(value) ? 15 : 4);
  },
  isNumeric: true,
});

const COLUMNS: Column<Output>[] = [
  { title: "Output", text: ({ tensor }) => tensor.name },
  { title: "Dtype", text: ({ tensor }) => tensor.dtype ?? "not readable" },
  { title: "Shape", text: ({ tensor, stats }) => (stats ? formatShape(tensor.shape) : "") },
  statistic("Min", ({ min }) => min),
  statistic("Max", ({ max }) => max),
  statistic("Mean", ({ mean }) => mean),
  statistic("Std", ({ std }) => std),
  statistic("NaN or ∞", ({ nans, infinities }) => nans + infinities),
];

async function runOn({ model }: Input, { runtime, feeds }: Trial, sample: number): Promise<Model> {
  const { runModel } = await import("onnx-tensors/run");
  return withProgress("Running", (task) => runModel(model, feeds[sample] ?? {}, { ...task, runtime }));
}

async function outputsOf(run: Model, { model }: Input): Promise<Output[]> {
  const outputs = [];
  for (const tensor of model.outputs.map(({ name }) => run.tensor(name)))
    outputs.push({ tensor, stats: tensor.problem ? null : await run.stats(tensor) });
  return outputs;
}

function chosenActivations(run: Model, patterns: readonly string[]): TensorInfo[] {
  return patterns.flatMap((pattern) => {
    const named = run.tensors.filter(({ name }) => name === pattern);
    const found = named.length > 0 ? named : run.tensors.filter(matching(pattern === "all" ? undefined : pattern));
    if (found.length === 0) throw new Refusal(`No activation matches --activations "${pattern}".`);
    return found;
  });
}

async function save(run: Model, chosen: readonly TensorInfo[], file: string, input: Input): Promise<void> {
  for (const { problem } of chosen) if (problem) warn(`Left out: ${problem.message}`, "yellow");
  // In the order of execution, each part of a large run is computed once.
  const tensors = [...new Set(chosen)].filter(({ problem }) => !problem).sort((a, b) => a.id - b.id);
  await withProgress("Writing", (task) =>
    writeFiles([{ path: file, content: () => run.toNpz({ ...task, tensors }) }], input),
  );
  warn(`Wrote ${plural(tensors.length, "tensor")} to ${file}.`);
}

/** Each kind of trouble, from the first sample that has it. `shown` is the run of the first of `samples`. */
async function troublesIn(shown: Model, samples: readonly number[], input: Input, trial: Trial) {
  const found = new Map<string, Trouble & { sample: number }>();
  for (const sample of samples) {
    const run = sample === samples[0] ? shown : await runOn(input, trial, sample);
    for (const trouble of await withProgress("Checking", (task) => firstTroubles(run, task)))
      if (!found.has(trouble.diagnostic.code)) found.set(trouble.diagnostic.code, { ...trouble, sample });
    await run.close();
    if (found.has("NON_FINITE")) break;
  }
  return [...found.values()];
}

export const run = subcommand(
  "run",
  "Run a model in onnxruntime, and find where NaN or a float16 overflow begins.",
  "model.onnx --text lines.txt",
  'model.onnx --inputs image.npz -o layer3.npz --activations "layer 3"',
)
  .argument("<model>", "a path or a URL")
  .addOption(inputsOption())
  .addOption(textOption())
  .addOption(tokenizerOption())
  .option("--sample <index>", "run only this sample, counted from 0", parseCount)
  .option("-o, --output <file>", "save the outputs as .npz")
  .option("--activations <words>", 'save those that match instead, or "all" (repeatable)', repeated)
  .option("--json", "print { samples, madeUp, sample, outputs, troubles }")
  .action(async (given, flags) => {
    if (flags.output !== undefined && path.extname(flags.output).toLowerCase() !== ".npz")
      throw new Refusal(`-o must end in .npz, but is ${flags.output}.`);
    if (flags.activations && flags.output === undefined) throw new Refusal("--activations needs -o, to name the file.");
    const input = await downloaded(await openInput(given, flags));
    const inputs = flags.inputs ?? (flags.text === undefined ? "random" : undefined);
    const trial = (await trialOf({ ...flags, inputs }, input)) as Trial;
    if (flags.output !== undefined && trial.files.map(identity).includes(identity(flags.output)))
      throw new Refusal(`${flags.output} is a file of the samples. Give -o another name.`);
    const [count, sample] = [trial.feeds.length, flags.sample ?? 0];
    if (sample >= count) throw new Refusal(`--sample must be under ${formatCount(count)}, the number of samples.`);
    const samples = flags.sample === undefined ? [...trial.feeds.keys()] : [sample];

    const shown = await runOn(input, trial, sample);
    const outputs = await outputsOf(shown, input);
    const activations = shown.tensors.filter(({ problem }) => !problem).length;
    const chosen = flags.activations
      ? chosenActivations(shown, flags.activations)
      : outputs.map(({ tensor }) => tensor);
    if (flags.output !== undefined) await save(shown, chosen, flags.output, input);
    const troubles = await troublesIn(shown, samples, input, trial);
    if (flags.json) return printJson({ samples: samples.length, madeUp: trial.isMadeUp, sample, outputs, troubles });

    if (count > 1) await print(`Outputs of sample ${sample}, of ${samplesText(trial)}:`, "dim");
    await printTable(outputs.slice(0, LISTED_OUTPUTS), COLUMNS);
    await printRest(outputs.length - LISTED_OUTPUTS, "--json");
    await print("");
    for (const { text, diagnostic, sample } of troubles) {
      await print(count > 1 ? `Sample ${sample}: ${text}` : text, diagnostic.code === "NON_FINITE" ? "red" : "yellow");
      await print(`  ${diagnostic.message}`, "dim");
    }
    const scope = `${plural(activations, "activation")}${samples.length > 1 ? `, on ${samplesText(trial)}` : ""}`;
    if (troubles.length === 0) await print(`No NaN, infinity or float16 overflow in ${scope}.`, "green");
    if (trial.isMadeUp) await print(`${MADE_UP_NOTE} --inputs and --text take real ones.`, "yellow");
  });
