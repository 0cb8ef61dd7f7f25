import path from "node:path";
import { Option } from "@commander-js/extra-typings";
import { compareModels, openModel } from "onnx-tensors";
import type { Draft } from "onnx-tensors/write";
import { changeLines, draftBytes, leastBytesOf, sideFileLines, skipLines } from "../../report/draft";
import { formatBytes, formatCount } from "../../report/format";
import { changeText, headlineOf } from "../../report/verdict";
import { parseSize, repeated, subcommand } from "../arguments";
import { Refusal } from "../failure";
import { downloaded, fileNameOf, type Input, openInput, totalSize } from "../input";
import { outputPath, refuseLosses } from "../model-output";
import { refuseInputs, writeFiles } from "../output-files";
import { withProgress } from "../progress";
import { print, warn } from "../terminal";
import { applyPatterns, parseSetting, WEIGHT_FORMATS } from "../weight-patterns";

function refuseSize(leastBytes: number): never {
  const least = `${formatBytes(leastBytes)} (${formatCount(leastBytes)} bytes)`;
  throw new Refusal(`The model does not fit --max-size. The least size is ${least}.`);
}

/** Gives the paths of its files. */
async function save(draft: Draft, output: string, input: Input): Promise<string[]> {
  const { files } = draft;
  const pathOf = ({ name }: { name: string }): string => path.join(path.dirname(output), name);
  await refuseInputs(files.map(pathOf), input);
  await refuseLosses(output, files.slice(1).map(pathOf));
  await withProgress("Writing", ({ onProgress }) => {
    const total = draftBytes(draft);
    let written = 0;
    async function* counted(stream: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
      for await (const bytes of stream) {
        onProgress?.({ done: (written += bytes.length), total });
        yield bytes;
      }
    }
    const contents = files.map((file) => ({ path: pathOf(file), content: () => counted(file.stream()) }));
    return writeFiles(contents, input, { createsFolders: true });
  });
  return files.map(pathOf);
}

async function measure({ model }: Input, output: string): Promise<string[]> {
  const written = await openModel(path.resolve(output));
  const comparison = await withProgress("Measuring", (task) => compareModels(model, written, task));
  await written.close();
  for (const reason of comparison.verdict.reasons) warn(reason, "yellow");
  return [headlineOf(comparison), changeText(comparison)];
}

export const convert = subcommand(
  "convert",
  "Write a model with smaller weights, or with a side file or without.",
  "model.onnx -o model_int8.onnx --weights int8",
  'model.onnx -o small.onnx --max-size 20MB --keep "layer 0"',
)
  .argument("<model>", "a path or a URL")
  .requiredOption("-o, --output <file>", "the new model, or its folder")
  .addOption(new Option("--weights <format>", "for every weight that suits it").choices(WEIGHT_FORMATS))
  .addOption(
    new Option("--max-size <size>", "choose the formats that do least harm within a size, such as 20MB")
      .argParser(parseSize)
      .conflicts("weights"),
  )
  .option("--keep <pattern>", 'leave weights that match as they are, such as "layer 3 query" (repeatable)', repeated)
  .option(
    "--set <pattern=format>",
    'give weights that match this format, such as "lm_head=int4" (repeatable)',
    parseSetting,
  )
  .option("--external-data [location]", "put the weights in a side file, by default the output's name and _data")
  .addOption(new Option("--inline", "write one file").conflicts("externalData"))
  .action(async (given, flags) => {
    const { weights, maxSize, externalData, inline } = flags;
    const [{ rewrite }, input] = [await import("onnx-tensors/write"), await downloaded(await openInput(given, flags))];
    const output = outputPath(flags.output, fileNameOf(input.place));
    const [name, patterns] = [path.basename(output), applyPatterns(input, flags.keep, flags.set)];
    const options = {
      ...patterns.options,
      name,
      weights,
      maxBytes: maxSize,
      externalData: inline ? (false as const) : externalData === true ? `${name}_data` : externalData,
    };
    const draft = await withProgress("Planning", (task) => rewrite(input.model, { ...task, ...options })).catch(
      (error: unknown) => refuseSize(leastBytesOf(error, maxSize)),
    );
    const before = await totalSize(input);
    const paths = await save(draft, output, input);
    const verdict = draft.changed.length > 0 ? await measure(input, output) : ["No weight changed."];
    await print([...patterns.lines, ...changeLines(draft)]);
    await print(skipLines(draft), "dim");
    await print([...paths.map((file) => `Wrote ${file}`), ...sideFileLines(draft)]);
    await print([`${formatBytes(before)} → ${formatBytes(draftBytes(draft))}`, ...verdict], "bold");
  });
