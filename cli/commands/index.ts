import path from "node:path";
import { Readable } from "node:stream";
import { formatBytes } from "../../report/format";
import { subcommand } from "../arguments";
import { Refusal } from "../failure";
import { fileNameOf, openInput, type PathOrUrl } from "../input";
import { outputPath, refuseLosses } from "../model-output";
import { identity, writeFiles } from "../output-files";
import { withProgress } from "../progress";
import { print } from "../terminal";

/** The model's path, or for a URL where it would lie if it were downloaded. */
const pathOf = (place: PathOrUrl): string => (place instanceof URL ? path.resolve(fileNameOf(place)) : place);

function locationFrom(index: string, model: string): string {
  const way = path.relative(path.dirname(index), model);
  const parts = way.split(path.sep);
  return parts[0] === ".." || path.isAbsolute(way) ? path.basename(model) : parts.join("/");
}

export const index = subcommand(
  "index",
  "Write a small model that points into a large one, and opens by URL at once.",
  "model.onnx",
  "onnx/model.onnx -o index.onnx",
)
  .argument("<model>", "a path or a URL")
  .option("-o, --output <file>", "a file or a folder; by default NAME.index.onnx, beside the model")
  .option("--location <path>", "where the model will be published, as seen from the index")
  .action(async (given, flags) => {
    const [{ writeIndex }, input] = [await import("onnx-tensors/write"), await openInput(given, flags)];
    const model = pathOf(input.place);
    const beside = `${path.relative("", model).replace(/\.onnx$/i, "")}.index.onnx`;
    const output = flags.output === undefined ? beside : outputPath(flags.output, path.basename(beside));
    const location = flags.location ?? locationFrom(output, model);
    const bytes = await withProgress("Indexing", (task) => writeIndex(input.model, location, task));
    await refuseLosses(input, output);
    if (identity(path.join(path.dirname(output), location)) === identity(output))
      throw new Refusal(`${output} is the file that the index would point into.`, "Give -o another name.");
    await writeFiles([{ path: output, content: () => Readable.from([bytes]) }], input, { createsFolders: true });
    await print(`Wrote ${output} (${formatBytes(bytes.length)}). It reads its weights from ${location} beside it.`);
  });
