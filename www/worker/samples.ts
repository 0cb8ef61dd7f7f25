// Makes a model's feeds from what the user chose.
import { openModel, type Model, type TaskOptions } from "onnx-tensors";
import { grouped } from "../../report/lists";
import {
  feedsOfFile,
  SAMPLE_FILE,
  sampleOfTest,
  samplesOfTests,
  TEST_FILE,
  tokenizerNear,
  type Samples as Prepared,
} from "../../report/samples";
import { folderOf, type PickedFile, type Samples } from "../protocol";
import { entryOf, remembered } from "./models";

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
  if (tests.length > 0) return samplesOfTests(tests);
  const feeds = [];
  for (const each of files.filter(({ file }) => SAMPLE_FILE.test(file.name)))
    feeds.push(await feedsOfFile((await open(each)).file, model));
  if (feeds.length > 0) return { feeds, isMadeUp: false };
  throw refusal("These files hold no samples. Choose .npz or .safetensors files, or a test_data_set_N folder.");
}

async function tokenizerOf(handle: number, chosen: Blob | undefined, { signal }: TaskOptions): Promise<Uint8Array> {
  if (chosen) return new Uint8Array(await chosen.arrayBuffer());
  const { remote } = entryOf(handle);
  const found = remote && (await tokenizerNear(remote.url, { headers: remote.headers, signal }));
  if (found) return found;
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
    const tokenizer = await tokenizerOf(handle, samples.tokenizer, task);
    const { feedsOfText } = await import("../../report/text-samples");
    return { feeds: feedsOfText(new TextEncoder().encode(samples.text), tokenizer, model), isMadeUp: false };
  });
