// Turns the files that people have into samples for a model.
import { openFile, TensorError, type Model, type OpenOptions, type Tensor } from "onnx-tensors";
import type { Feeds } from "onnx-tensors/run";
import { plural } from "./format";
import { byKey, grouped } from "./lists";

/** What a model is run on. */
export interface Samples {
  readonly feeds: readonly Feeds[];
  /** For each sample, where a test states them. */
  readonly expected?: readonly Feeds[];
  readonly isMadeUp: boolean;
}

/** Such as "3 samples". */
export const samplesText = ({ feeds, isMadeUp }: Samples): string =>
  plural(feeds.length, isMadeUp ? "made-up sample" : "sample");

export const MADE_UP_NOTE = "The inputs are made up: they find faults, but say little about quality.";

/** The files of one of ONNX's `test_data_set_N` folders. */
const TEST_FILE = /^(input|output)_(\d+)\.pb$/;

export const isSampleFile = (name: string): boolean =>
  TEST_FILE.test(name) || /^[^.].*\.(npz|npy|safetensors)$/i.test(name);

export interface SampleFile {
  readonly folder: string;
  readonly name: string;
  /** Opens the file for `use`. */
  readonly read: (use: (file: Model) => Promise<void>) => Promise<void>;
}

/** From an .npz or safetensors file, by input name. One array without a name is the model's first input. */
async function feedsOfFile({ read }: SampleFile, model: Model): Promise<Feeds> {
  const feeds = new Map<string, Tensor>();
  await read(async (file) => {
    const isNameless =
      file.tensors.length === 1 && (file.metadata.format === "npy" || /^(arr_0)?$/.test(file.tensor(0).name));
    for (const info of file.tensors)
      feeds.set(isNameless ? (model.inputs[0]?.name ?? info.name) : info.name, await file.read(info));
  });
  return Object.fromEntries(feeds);
}

/** A tensor is taken by its own name where the model has that, and otherwise by its number. */
async function sampleOfTest(files: readonly SampleFile[], model: Model): Promise<{ feeds: Feeds; expected: Feeds }> {
  const [inputs, outputs] = [new Map<string, Tensor>(), new Map<string, Tensor>()];
  for (const { name, read } of files) {
    const [, kind = "", number] = TEST_FILE.exec(name) ?? [];
    const [ports, found] = kind === "input" ? [model.inputs, inputs] : [model.outputs, outputs];
    await read(async (file) => {
      const port = ports.find((port) => port.name === file.tensors[0]?.name) ?? ports[Number(number)];
      if (!port) throw new Error(`${name} has no place: the model has ${plural(ports.length, kind)}.`);
      // A sequence or a map cannot be fed or compared, which running the model then reports.
      if (port.type && file.tensors.length === 1) found.set(port.name, await file.read(0));
    });
  }
  return { feeds: Object.fromEntries(inputs), expected: Object.fromEntries(outputs) };
}

/** One sample for each folder of a test or, without any, for each file. */
export async function samplesOfFiles(given: readonly SampleFile[], model: Model): Promise<Samples> {
  const files = [...given].sort(byKey(({ folder, name }) => `${folder}/${name}`));
  const ofTests = files.filter(({ name }) => TEST_FILE.test(name));
  const [feeds, expected]: [Feeds[], Feeds[]] = [[], []];
  for (const [, members] of grouped(ofTests, ({ folder }) => folder)) {
    const test = await sampleOfTest(members, model);
    feeds.push(test.feeds);
    expected.push(test.expected);
  }
  if (ofTests.length === 0) for (const file of files) feeds.push(await feedsOfFile(file, model));
  const hasOutputs = expected.some((outputs) => Object.keys(outputs).length > 0);
  return { feeds, expected: hasOutputs ? expected : undefined, isMadeUp: false };
}

/** A store answers 403 for a file that it lacks, and a browser hides a 404 that has no CORS headers. */
const isAbsent = (error: unknown): boolean =>
  error instanceof TensorError &&
  ([0, 403, 404].includes(error.status ?? -1) || (error.cause as { code?: string } | undefined)?.code === "ENOENT");

/** The tokenizer.json beside a model, or one folder up, as on the Hub. */
export async function tokenizerNear(model: URL | string, options?: OpenOptions): Promise<Uint8Array | undefined> {
  for (const name of ["tokenizer.json", "../tokenizer.json"]) {
    try {
      const file = await openFile(new URL(name, model), options);
      return await file.read(0, file.size, options?.signal);
    } catch (error) {
      if (!isAbsent(error)) throw error;
    }
  }
  return undefined;
}

/** One in this many samples is kept aside, up to the second number of them. */
const KEPT_ASIDE = 8;
const MOST_KEPT_ASIDE = 16;

/** Those that calibration is to see, and those that judge it. A single sample has to do both. */
export function splitSamples<T>(samples: readonly T[]): { seen: readonly T[]; keptAside: readonly T[] } {
  if (samples.length < 2) return { seen: samples, keptAside: samples };
  const period = Math.max(Math.min(KEPT_ASIDE, samples.length), Math.ceil(samples.length / MOST_KEPT_ASIDE));
  const isAside = (index: number): boolean => (index + 1) % period === 0;
  return {
    seen: samples.filter((_, index) => !isAside(index)),
    keptAside: samples.filter((_, index) => isAside(index)),
  };
}
