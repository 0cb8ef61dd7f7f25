// Where models come from: which files are models, what a typed address means, and what to call each.
import { folderOf, type ModelSource, type PickedFile } from "../protocol";

/** In the order in which a folder's models are offered. */
const MODEL_NAMES = [/\.onnx$/i, /\.safetensors\.index\.json$/i, /\.safetensors$/i, /\.gguf$/i, /\.(pb|np[yz])$/i];
/** Beside an ONNX model, these are its samples or its side files. */
const LONE_TENSORS = MODEL_NAMES.length - 1;
const LATER_GGUF_PART = /-(?!00001)\d{5}-of-\d{5}\.gguf$/i;
const HOST_FIRST = /^(localhost|(\d+\.){3}\d+|([a-z\d-]+\.)+[a-z]{2,})(:\d+)?\//i;
const HUB_PAGE = /^(https?:\/\/(?:www\.)?(?:huggingface|hf)\.co\/(?:(?!resolve\/)[^/]+\/){1,3}?)blob\//i;

export const isShard = ({ path }: PickedFile) => /-\d+-of-\d+\.(safetensors|gguf)$/i.test(path);

const kindOf = ({ path }: PickedFile) => MODEL_NAMES.findIndex((name) => name.test(path));

export const withoutExtension = (name: string) => MODEL_NAMES.reduce((stem, end) => stem.replace(end, ""), name);

/** The models among some files. Of each kind the shortest path is first: model.onnx before its variants. */
export function sourcesAmong(files: PickedFile[]): ModelSource[] {
  const indexed = new Set(files.filter((file) => kindOf(file) === 1).map(({ path }) => folderOf(path)));
  const hasOnnx = files.some((file) => kindOf(file) === 0);
  return files
    .filter((file) => kindOf(file) >= 0 && !(isShard(file) && indexed.has(folderOf(file.path))))
    .filter(
      (file) => !(hasOnnx && kindOf(file) === LONE_TENSORS) && (files.length === 1 || !LATER_GGUF_PART.test(file.path)),
    )
    .sort((a, b) => kindOf(a) - kindOf(b) || a.path.length - b.path.length || a.path.localeCompare(b.path))
    .map((main) => ({ main, others: files }));
}

/** The address of the file that is meant: with its scheme, and not that of the Hub's page about it. */
export function fileAddress(typed: string): string {
  const scheme = /^(localhost|127\.0\.0\.1)[:/]/i.test(typed) ? "http://" : "https://";
  return (HOST_FIRST.test(typed) ? scheme + typed : typed).replace(HUB_PAGE, "$1resolve/");
}

function decoded(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

function pathParts(source: ModelSource): string[] {
  if ("main" in source) return source.main.path.split("/");
  const path = source.url.replace(/^\w+:\/\/([^/]*@)?|[?#].*/g, "");
  return path.split("/").filter(Boolean).map(decoded);
}

export const nameOf = (source: ModelSource): string => pathParts(source).at(-1) ?? "the model";

export const pathOf = (source: ModelSource): string => pathParts(source).join("/");

/** Its name, and where `other` has the same, as much of its path as tells them apart. Undefined if nothing does. */
export function nameBeside(source: ModelSource, other: ModelSource): string | undefined {
  const [own, others] = [pathParts(source).reverse(), pathParts(other).reverse()];
  const level = own.findIndex((part, at) => part !== others[at]);
  if (level < 0) return own.length < others.length ? pathOf(source) : undefined;
  return level === 0 ? own[0] : `${own[level]}/${level > 1 ? "…/" : ""}${own[0]}`;
}
