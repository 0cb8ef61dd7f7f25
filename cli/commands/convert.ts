import path from "node:path";
import { Option } from "@commander-js/extra-typings";
import { compareModels, openModel, type TensorInfo } from "onnx-tensors";
import { changeLines, draftBytes, leastBytesOf, skipLines } from "../../report/draft";
import { formatBytes, formatCount } from "../../report/format";
import { formatDb, verdictOf } from "../../report/verdict";
import { parseSize, repeated, subcommand } from "../arguments";
import { Refusal } from "../failure";
import { downloaded, type Input, openInput, totalSize } from "../input";
import { writeFiles } from "../output-files";
import { withProgress } from "../progress";
import { matching } from "../tensors";
import { print, warn } from "../terminal";

/** A pattern that matches nothing is most likely a typing error, which would quantize what was to be kept. */
function keeping({ model, name }: Input, patterns: readonly string[]): (weight: TensorInfo) => boolean {
  const tests = patterns.map((pattern) => {
    const matches = matching(pattern);
    if (model.tensors.some((info) => info.role === "weight" && matches(info))) return matches;
    throw new Refusal(`No weight of ${name} matches --keep "${pattern}".`, 'It takes words, such as "layer 3 query".');
  });
  return (weight) => tests.some((matches) => matches(weight));
}

function refuseSize(leastBytes: number): never {
  const least = `${formatBytes(leastBytes)} (${formatCount(leastBytes)} bytes)`;
  throw new Refusal(`The model does not fit --max-size. The least size is ${least}.`);
}

async function measure({ model }: Input, output: string): Promise<string> {
  const written = await openModel(path.resolve(output));
  const verdict = verdictOf(await withProgress("Measuring", (task) => compareModels(model, written, task)));
  await written.close();
  for (const warning of verdict.warnings) warn(warning, "yellow");
  return verdict.sqnrDb === null ? "not measured" : formatDb(verdict.sqnrDb);
}

export const convert = subcommand(
  "convert",
  "Write a model with smaller weights, or with a side file or without.",
  "model.onnx -o model_int8.onnx --weights int8",
  'model.onnx -o small.onnx --max-size 20MB --keep "layer 0"',
)
  .argument("<model>", "a path or a URL")
  .requiredOption("-o, --output <file>", "the new model")
  .addOption(
    new Option("--weights <format>", "for every weight that suits it").choices(["float16", "int8", "int4"] as const),
  )
  .addOption(
    new Option("--max-size <size>", "choose the formats that lose least within a size, such as 20MB")
      .argParser(parseSize)
      .conflicts("weights"),
  )
  .option("--keep <pattern>", 'leave weights that match as they are, such as "layer 3 query" (repeatable)', repeated)
  .option("--external-data [location]", "put the weights in a side file, by default the output's name and _data")
  .addOption(new Option("--inline", "write one file").conflicts("externalData"))
  .action(async (given, { output, weights, maxSize, keep, externalData, inline, header }) => {
    const [{ rewrite }, input, name] = [
      await import("onnx-tensors/write"),
      await downloaded(await openInput(given, { header })),
      path.basename(output),
    ];
    const options = {
      name,
      weights,
      maxBytes: maxSize,
      keep: keeping(input, keep ?? []),
      externalData: inline ? (false as const) : externalData === true ? `${name}_data` : externalData,
    };
    const draft = await withProgress("Planning", (task) => rewrite(input.model, { ...task, ...options })).catch(
      (error: unknown) => refuseSize(leastBytesOf(error, maxSize)),
    );
    const before = await totalSize(input);
    const largest = Math.max(...draft.files.map(({ byteLength }) => byteLength));
    await withProgress("Writing", (task) => {
      const files = draft.files.map((file) => ({
        path: path.join(path.dirname(output), file.name),
        content: () => file.stream(file.byteLength === largest ? task : {}),
      }));
      return writeFiles(files, input);
    });
    const sqnr = draft.changed.length > 0 ? await measure(input, output) : `${formatDb(Infinity)}: no weight changed`;
    await print(changeLines(draft));
    await print(skipLines(draft), "dim");
    await print(draft.files.map((file) => `Wrote ${path.join(path.dirname(output), file.name)}`));
    await print(`${formatBytes(before)} → ${formatBytes(draftBytes(draft))}, SQNR ${sqnr}`, "bold");
  });
