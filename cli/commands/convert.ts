import path from "node:path";
import { Option } from "@commander-js/extra-typings";
import { compareModels, openModel, type Model } from "onnx-tensors";
import type { Draft, RewriteOptions } from "onnx-tensors/write";
import {
  calibrationLines,
  changeLines,
  draftBytes,
  gainsByCalibration,
  leastBytesOf,
  sideFileLines,
  skipLines,
} from "../../report/draft";
import { formatBytes, formatCount } from "../../report/format";
import { partOf } from "../../report/progress";
import { changeText, headlineOf } from "../../report/verdict";
import { parseSize, repeated, subcommand } from "../arguments";
import { calibrateOn, measureCalibrated, measureOutputs, NOT_MEASURED } from "../convert-outputs";
import { Refusal } from "../failure";
import { downloaded, fileNameOf, type Input, openInput, totalSize } from "../input";
import { outputPath, refuseLosses } from "../model-output";
import { writeFiles } from "../output-files";
import { withProgress } from "../progress";
import { inputsOption, textOption, tokenizerOption, trialOf } from "../samples";
import { print } from "../terminal";
import { applyPatterns, parseSetting, WEIGHT_FORMATS } from "../weight-patterns";

function refuseSize(leastBytes: number): never {
  const least = `${formatBytes(leastBytes)} (${formatCount(leastBytes)} bytes)`;
  throw new Refusal(`The model does not fit --max-size. The least size is ${least}.`);
}

/** Gives the paths of its files. */
async function save(draft: Draft, output: string, input: Input): Promise<string[]> {
  const { files } = draft;
  const shareOfFirst = (count: number): number => draftBytes({ files: files.slice(0, count) }) / draftBytes(draft);
  const pathOf = ({ name }: { name: string }): string => path.join(path.dirname(output), name);
  await refuseLosses(input, output, files.slice(1).map(pathOf));
  await withProgress("Writing", (task) => {
    const contents = files.map((file, index) => ({
      path: pathOf(file),
      content: () => file.stream(partOf(task, shareOfFirst(index), shareOfFirst(index + 1))),
    }));
    return writeFiles(contents, input, { createsFolders: true });
  });
  return files.map(pathOf);
}

async function judge(model: Model, written: Model): Promise<string[]> {
  const comparison = await withProgress("Measuring", (task) => compareModels(model, written, task));
  return [headlineOf(comparison), ...comparison.verdict.reasons, changeText(comparison)];
}

/** Gives the least size instead, if that is above `maxBytes`. */
async function plan(model: Model, options: RewriteOptions): Promise<Draft | number> {
  const { rewrite } = await import("onnx-tensors/write");
  const showsTimeLeft = options.calibration !== undefined;
  return withProgress("Planning", (task) => rewrite(model, { ...task, ...options }), { showsTimeLeft }).catch(
    (error: unknown) => leastBytesOf(error, options.maxBytes),
  );
}

export const convert = subcommand(
  "convert",
  "Write a model with smaller weights, or with a side file or without.",
  "model.onnx -o model_int8.onnx --weights int8",
  "model.onnx -o model_q4.onnx --weights int4 --text samples.txt",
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
  .addOption(inputsOption())
  .addOption(textOption())
  .addOption(tokenizerOption())
  .action(async (given, flags) => {
    const { weights, maxSize, externalData, inline } = flags;
    const input = await downloaded(await openInput(given, flags));
    const [{ model }, output] = [input, outputPath(flags.output, fileNameOf(input.place))];
    const [name, patterns] = [path.basename(output), applyPatterns(input, flags.keep, flags.set)];
    const options = {
      ...patterns.options,
      name,
      weights,
      maxBytes: maxSize,
      externalData: inline ? (false as const) : externalData === true ? `${name}_data` : externalData,
    };
    // Before calibration, which takes long.
    await refuseLosses(input, output);
    const trial = await trialOf(flags, input);
    const formats = [weights, ...(flags.set ?? []).map(({ format }) => format)];
    const isCalibrated = trial && !trial.isMadeUp && gainsByCalibration(maxSize !== undefined, formats);
    const calibration = isCalibrated ? await calibrateOn(model, trial) : undefined;
    const draft = await plan(model, { ...options, calibration });
    if (typeof draft === "number") refuseSize(draft);
    const sizes = `${formatBytes(await totalSize(input))} → ${formatBytes(draftBytes(draft))}`;
    const paths = await save(draft, output, input);

    const written = await openModel(path.resolve(output));
    await print(draft.changed.length > 0 ? await judge(model, written) : "No weight changed.", "bold");
    await print([...patterns.lines, ...changeLines(draft), ...calibrationLines(draft, calibration)]);
    await print(skipLines(draft), "dim");
    await print([...paths.map((file) => `Wrote ${file}`), ...sideFileLines(draft)]);
    await print(sizes, "bold");
    if (isCalibrated) await print(await measureCalibrated(model, written, trial, await plan(model, options)));
    else if (trial) await print(await measureOutputs(model, written, trial));
    else if (draft.changed.length > 0) await print(NOT_MEASURED);
    await written.close();
  });
