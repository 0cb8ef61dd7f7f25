// The samples that --inputs or --text name, and the runtime to run them in.
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { Option } from "@commander-js/extra-typings";
import { openModel, type Model } from "onnx-tensors";
import type { Runtime } from "onnx-tensors/run";
import { isSampleFile, samplesOfFiles, tokenizerNear, type SampleFile, type Samples } from "../report/samples";
import { Refusal, refusalAbout } from "./failure";
import type { Input } from "./input";
import { networkOptions } from "./network";
import { findRuntime } from "./runtime";

const TEST_FOLDER = /^test_data_set_\d+$/;
const MADE_UP_SEEDS = [0, 1, 2];

export const inputsOption = () =>
  new Option(
    "--inputs <path>",
    'run on an .npz or safetensors file, a folder of those or of test_data_set_N, or "random"',
  ).conflicts("text");
export const textOption = () => new Option("--text <file>", "run on each line of a text");
export const tokenizerOption = () =>
  new Option("--tokenizer <file>", "for --text (default: tokenizer.json beside the model, or one folder up)");

export interface SampleFlags {
  inputs?: string;
  text?: string;
  tokenizer?: string;
  header?: string[];
}

export interface Trial extends Samples {
  readonly runtime: Runtime;
  /** The files that the samples were read from. */
  readonly files: readonly string[];
}

async function reading<T>(file: string, read: () => T | Promise<T>): Promise<T> {
  try {
    return await read();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") throw new Refusal(`${file} does not exist.`);
    throw refusalAbout(file, error);
  }
}

const entriesOf = (folder: string, isWanted: (name: string) => boolean): string[] =>
  fs
    .readdirSync(folder)
    .filter(isWanted)
    .map((name) => path.join(folder, name));

/** A file, or those of a folder and of the tests in it. */
function samplePaths(given: string): string[] {
  if (!fs.statSync(given).isDirectory()) return [given];
  const tests = entriesOf(given, (name) => TEST_FOLDER.test(name));
  const paths = [given, ...tests].flatMap((folder) => entriesOf(folder, isSampleFile));
  if (paths.length > 0) return paths;
  throw new Refusal(`${given} holds no samples.`, "They are .npz or .safetensors files, or test_data_set_N folders.");
}

const sampleFile = (file: string): SampleFile => ({
  folder: path.dirname(file),
  name: path.basename(file),
  read: (use) => reading(file, async () => use(await openModel(path.resolve(file)))),
});

async function textSamples(text: string, flags: SampleFlags, inputs: readonly [Input, ...Input[]]): Promise<Samples> {
  const read = (file: string): Promise<Uint8Array> => reading(file, () => fs.readFileSync(file));
  const lines = await read(text);
  let tokenizer = flags.tokenizer === undefined ? undefined : await read(flags.tokenizer);
  for (const { place } of inputs)
    tokenizer ??= await (place instanceof URL
      ? tokenizerNear(place, await networkOptions(place, flags.header ?? []))
      : tokenizerNear(pathToFileURL(place)));
  if (!tokenizer)
    throw new Refusal(
      `There is no tokenizer.json beside ${inputs[0].name} or one folder up.`,
      "Name it with --tokenizer.",
    );
  const { feedsOfText } = await import("../report/text-samples");
  return { feeds: feedsOfText(lines, tokenizer, inputs[0].model), isMadeUp: false };
}

async function madeUpSamples(model: Model): Promise<Samples> {
  const { makeFeeds } = await import("onnx-tensors/run");
  return { feeds: await Promise.all(MADE_UP_SEEDS.map((seed) => makeFeeds(model, { seed }))), isMadeUp: true };
}

/** Undefined if the flags name no samples. They are made for the first input, and a tokenizer may lie near any. */
export async function trialOf(flags: SampleFlags, ...models: [Input, ...Input[]]): Promise<Trial | undefined> {
  const { inputs, text, tokenizer } = flags;
  if (tokenizer !== undefined && text === undefined)
    throw new Refusal("--tokenizer needs --text, to name the samples.");
  const given = text ?? inputs;
  if (given === undefined) return undefined;
  for (const { model, name } of models)
    if (model.metadata.format !== "onnx")
      throw new Refusal(`${name} has no graph, so it cannot be run on samples.`, "Only an ONNX model can.");
  const [{ model }] = models;
  const runtime = findRuntime();
  if (text !== undefined) return { runtime, files: [text], ...(await textSamples(text, flags, models)) };
  if (inputs === "random") return { runtime, files: [], ...(await madeUpSamples(model)) };
  const files = await reading(given, () => samplePaths(given));
  return { runtime, files, ...(await samplesOfFiles(files.map(sampleFile), model)) };
}
