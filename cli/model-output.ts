// Where a new ONNX model goes, and which files it may take the place of.
import fs from "node:fs";
import path from "node:path";
import { openModel } from "onnx-tensors";
import { Refusal } from "./failure";
import type { Input } from "./input";
import { identity, refuseInputs } from "./output-files";

/** Whoever gives one of these expects a file of that format. */
const OTHER_FORMATS = /\.(safetensors|gguf|npy|npz|json|csv|pt|pth|ckpt|h5|keras|tflite|ort)$/i;

/** `-o`, or `name` in it if it is a folder. */
export function outputPath(given: string, name: string): string {
  const isFolder = given.endsWith("/") || given.endsWith(path.sep) || isDirectory(given);
  const output = isFolder ? path.join(given, name) : given;
  const [extension] = OTHER_FORMATS.exec(output) ?? [];
  if (extension && !isFolder)
    throw new Refusal(`The result is an ONNX model, not a ${extension} file.`, "Let -o end in .onnx.");
  return output;
}

const isDirectory = (file: string): boolean => fs.existsSync(file) && fs.statSync(file).isDirectory();
const isFile = (file: string): boolean => fs.existsSync(file) && fs.statSync(file).isFile();

/** Undefined if it is no model of any format. `sideFiles` holds identities. */
async function inspect(file: string) {
  const model = await openModel(path.resolve(file)).catch(() => undefined);
  if (!model) return undefined;
  const { format, properties } = model.metadata;
  const locations = (await model.sideFiles()).map(({ location }) => path.join(path.dirname(file), location));
  await model.close();
  const isIndex = properties.some(({ key }) => key.startsWith("external_data_size:"));
  return { isOnnx: format === "onnx", isIndex, sideFiles: locations.map(identity) };
}

/** Another model in the same folder that needs the side file. */
async function otherOwner(sideFile: string, output: string): Promise<string | undefined> {
  const folder = path.dirname(output);
  for (const file of fs.readdirSync(folder).map((name) => path.join(folder, name))) {
    if (!/\.onnx$/i.test(file) || path.resolve(file) === path.resolve(output) || !isFile(file)) continue;
    const other = await inspect(file);
    // An index of the old model is of no use afterwards in any case.
    const isIndexOfOutput = other?.isIndex && other.sideFiles.includes(identity(output));
    if (other?.sideFiles.includes(identity(sideFile)) && !isIndexOfOutput) return file;
  }
  return undefined;
}

/** A model replaces only an ONNX model, and a side file only one that belongs to that model alone. */
export async function refuseLosses(input: Input, output: string, sideFiles: readonly string[] = []): Promise<void> {
  await refuseInputs([output, ...sideFiles], input);
  const holdsData = isFile(output) && fs.statSync(output).size > 0;
  const old = holdsData ? await inspect(output) : undefined;
  // A broken model may be replaced, and only its name tells that it was one.
  if (holdsData && !(old?.isOnnx ?? /\.onnx$/i.test(output)))
    throw new Refusal(`${output} exists, and is not an ONNX model.`, "Delete it, or give -o another name.");
  for (const sideFile of sideFiles.filter(isFile)) {
    const hint = "Delete it if no model needs it, or give --external-data another name.";
    if (!old || old.isIndex || !old.sideFiles.includes(identity(sideFile)))
      throw new Refusal(`${sideFile} exists, and is not a side file of ${output}.`, hint);
    const owner = await otherOwner(sideFile, output);
    if (owner) throw new Refusal(`${sideFile} is also a side file of ${owner}.`, hint);
  }
}
