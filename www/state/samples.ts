// The inputs that the Run and Shrink tabs share. They go with their model.
import { computed, effect, signal } from "@preact/signals";
import { folderOf, type ModelSource, type PickedFile, type Samples } from "../protocol";
import { model } from "./session";

interface SampleForm {
  id: number;
  kind: Samples["kind"];
  files: PickedFile[];
  text: string;
  tokenizer?: File;
}

const TOKENIZER = "tokenizer.json";
const BLANK: SampleForm = { id: 0, kind: "random", files: [], text: "" };

export const sampleForm = signal(BLANK);

/** It never starts again, because the worker keeps what it made of each id for as long as a model is open. */
let lastId = 0;

export function changeSamples(changes: Partial<SampleForm>) {
  sampleForm.value = { ...sampleForm.value, ...changes, id: ++lastId };
}

/** Beside the model, or one folder up, as on the Hub. */
function tokenizerOf(source?: ModelSource): File | undefined {
  if (!source || "url" in source) return undefined;
  const folder = folderOf(source.main.path);
  const paths = [folder, folderOf(folder.slice(0, -1))].map((place) => place + TOKENIZER);
  return paths.map((path) => source.others.find((other) => other.path === path)?.file).find(Boolean);
}

effect(() => void (sampleForm.value = { ...BLANK, tokenizer: tokenizerOf(model.value?.source) }));

/** Undefined while the form lacks something. */
export const samples = computed((): Samples | undefined => {
  const { id, kind, files, text, tokenizer } = sampleForm.value;
  if (kind === "random") return { id, kind };
  if (kind === "files") return files.length > 0 ? { id, kind, files } : undefined;
  const canTokenize = tokenizer !== undefined || (model.value && "url" in model.value.source);
  return text.trim() && canTokenize ? { id, kind, text, tokenizer } : undefined;
});

/** Whether dropped files are meant as samples, rather than as a model. */
export const areSamples = (files: PickedFile[]) =>
  !files.some(({ path }) => /^([^/]*\/)?[^/]*\.onnx$/i.test(path)) &&
  files.some(({ path }) => /(\.npz|\.pb|tokenizer\.json)$/i.test(path));

export function takeSamples(files: PickedFile[]) {
  const tokenizer = files.find(({ file }) => file.name === TOKENIZER)?.file;
  changeSamples(tokenizer ? { kind: "text", tokenizer } : { kind: "files", files });
}
