// Makes a model's feeds from what the user chose.
import { openModel, type Model, type TaskOptions } from "onnx-tensors";
import { grouped } from "../../report/lists";
import { feedsOfFile, sampleOfTest, TEST_FILE, type Samples as Prepared } from "../../report/samples";
import { folderOf, type PickedFile, type Samples } from "../protocol";
import { entryOf, remembered } from "./models";

const SAMPLE_FILE = /^[^.].*\.(npz|npy|safetensors)$/i;

const refusal = (message: string) => Object.assign(new Error(message), { code: "INVALID_ARGUMENT" });

async function ofFiles(picked: PickedFile[], model: Model, task: TaskOptions): Promise<Prepared> {
  const files = [...picked].sort((a, b) => a.path.localeCompare(b.path, "en", { numeric: true }));
  const open = async ({ file }: PickedFile) => ({
    name: file.name,
    file: await openModel(file, { signal: task.signal }),
  });
  const ofTests = files.filter(({ file }) => TEST_FILE.test(file.name));
  const tests = [];
  for (const [, members] of grouped(ofTests, ({ path }) => folderOf(path)))
    tests.push(await sampleOfTest(await Promise.all(members.map(open)), model));
  if (tests.length > 0) {
    const hasOutputs = tests.some(({ expected }) => Object.keys(expected).length > 0);
    const expected = hasOutputs ? tests.map((test) => test.expected) : undefined;
    return { feeds: tests.map((test) => test.feeds), expected, isMadeUp: false };
  }
  const feeds = [];
  for (const each of files.filter(({ file }) => SAMPLE_FILE.test(file.name)))
    feeds.push(await feedsOfFile((await open(each)).file, model));
  if (feeds.length > 0) return { feeds, isMadeUp: false };
  throw refusal("These files hold no samples. Choose .npz or .safetensors files, or a test_data_set_N folder.");
}

/** Beside the model, or one folder up, as on the Hub. */
async function tokenizerNear(handle: number, { signal }: TaskOptions): Promise<Blob> {
  const { url, headers } = entryOf(handle).remote ?? {};
  for (const name of url ? ["tokenizer.json", "../tokenizer.json"] : []) {
    const response = await fetch(new URL(name, url), { headers, signal }).catch(() => undefined);
    if (response?.ok) return response.blob();
  }
  throw refusal("There is no tokenizer.json beside the model, or one folder up. Choose the model's tokenizer.");
}

export const samplesFor = (handle: number, samples: Samples, task: TaskOptions): Promise<Prepared> =>
  remembered(handle, "samples", samples.id, async () => {
    const { model } = entryOf(handle);
    if (samples.kind === "files") return ofFiles(samples.files, model, task);
    if (samples.kind === "random") {
      const { makeFeeds } = await import("onnx-tensors/run");
      return { feeds: [await makeFeeds(model)], isMadeUp: true };
    }
    const tokenizer = await (samples.tokenizer ?? (await tokenizerNear(handle, task))).arrayBuffer();
    const { feedsOfText } = await import("../../report/text-samples");
    return {
      feeds: feedsOfText(new TextEncoder().encode(samples.text), new Uint8Array(tokenizer), model),
      isMadeUp: false,
    };
  });
