// Makes a model's feeds from what the user chose.
import { openModel, type Model, type TaskOptions } from "onnx-tensors";
import {
  isSampleFile,
  samplesOfFiles,
  tokenizerNear,
  type SampleFile,
  type Samples as Prepared,
} from "../../report/samples";
import { folderOf, refusal, type PickedFile, type Samples } from "../protocol";
import { entryOf, remembered } from "./models";

function ofFiles(picked: PickedFile[], model: Model, { signal }: TaskOptions): Promise<Prepared> {
  const sampleFile = ({ path, file }: PickedFile): SampleFile => ({
    folder: folderOf(path),
    name: file.name,
    read: async (use) => use(await openModel(file, { signal })),
  });
  const files = picked.map(sampleFile).filter(({ name }) => isSampleFile(name));
  if (files.length > 0) return samplesOfFiles(files, model);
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
