import { compareModels, TensorError } from "onnx-tensors";
import { isIdentical } from "../../report/verdict";
import { filterOption, ignoreOption, numberParser, parseSize, subcommand } from "../arguments";
import { ACTIVATIONS_NOTE, checkContents, checkSize, verdictFindings, type Finding } from "../checks";
import { CHECK_FAILED, Refusal, describe } from "../failure";
import { downloaded, openInput, type Input } from "../input";
import { printJson } from "../json";
import { withProgress } from "../progress";
import { inputsOption, textOption, tokenizerOption, trialOf, type SampleFlags } from "../samples";
import { comparisonFilters } from "../tensors";
import { print, printRest } from "../terminal";

const LISTED_DETAILS = 20;
const INDENT = " ".repeat(8);
const parseDb = numberParser("a number of dB", () => true);
const MARKS = { pass: ["ok  ", undefined], fail: ["FAIL", "red"], note: ["note", "yellow"] } as const;

async function openReference(given: string, flags: { header?: string[] }): Promise<Input> {
  const reference = await openInput(given, flags);
  // That would lower the coverage, and is no fault of the model that is checked.
  for (const { problem } of await reference.model.sideFiles())
    if (problem) throw new Refusal(`${reference.name}: ${describe(problem)}`);
  return reference;
}

/** A checkpoint does not open without one of its shards, but that is a missing side file like any other. */
function asMissingShard(error: unknown): Finding {
  if (!(error instanceof Refusal && error.cause instanceof TensorError && error.cause.code === "EXTERNAL_DATA"))
    throw error;
  return { check: "sideFiles", result: "fail", message: "A side file cannot be read.", details: [error.message] };
}

interface Flags extends SampleFlags {
  against?: string;
  minSqnr?: number;
  minCoverage?: number;
  minOutputSqnr?: number;
  maxSize?: number;
  filter?: string;
  ignore?: string[];
}

async function findingsOf(input: Input, flags: Flags): Promise<Finding[]> {
  const { against, minSqnr, minCoverage, minOutputSqnr, maxSize } = flags;
  const reference = against === undefined ? undefined : await openReference(against, flags);
  const runnable = reference?.model.metadata.format === "onnx" ? reference : undefined;
  const trial = await (runnable ? trialOf(flags, runnable, input) : trialOf(flags, input));
  if (minOutputSqnr !== undefined && !(trial && (runnable ?? trial.expected)))
    throw new Refusal("--min-output-sqnr needs samples, and an ONNX model after --against or expected outputs.");

  const findings: Finding[] = [];
  for await (const found of checkContents(input)) findings.push(found);
  const isBroken = findings.some(({ check, result }) => check !== "values" && result === "fail");
  if (maxSize !== undefined) findings.push(await checkSize(input, maxSize));
  let hasSameWeights = false;
  if (reference) {
    const options = { ...comparisonFilters(reference, input, flags), minCoverage, minSqnrDb: minSqnr };
    const comparison = await withProgress("Comparing", (task) =>
      compareModels(reference.model, input.model, { ...task, ...options }),
    );
    findings.push(...verdictFindings(comparison));
    const isWhole = (flags.filter ?? flags.ignore) === undefined && comparison.summary.coverage === 1;
    hasSameWeights = isWhole && comparison.pairs.every((pair) => pair.kind !== "weight" || isIdentical(pair));
  }
  if (!trial) return [...findings, ACTIVATIONS_NOTE];
  if (isBroken) return [...findings, { ...ACTIVATIONS_NOTE, message: "The model was not run, since it is broken." }];
  const { checkRuns } = await import("../output-checks");
  const [{ model }, original] = [await downloaded(input), runnable && (await downloaded(runnable))];
  for await (const found of checkRuns(model, original?.model, trial, { minSqnrDb: minOutputSqnr, hasSameWeights }))
    findings.push(found);
  return findings;
}

async function printFindings(findings: Finding[], passed: boolean, name: string): Promise<void> {
  await print(`${name} ${passed ? "passed" : "failed"}.`, passed ? "green" : "red");
  for (const { result, message, details } of findings) {
    const [mark, style] = MARKS[result];
    await print(`${mark}  ${message}`, style);
    await print(details.slice(0, LISTED_DETAILS).map((line) => INDENT + line));
    await printRest(details.length - LISTED_DETAILS, "--json", INDENT);
  }
}

export const check = subcommand(
  "check",
  "Fail if a model is broken, has NaN in a weight, or is not a right copy of a reference.",
  "model.onnx",
  "model_quantized.onnx --against model.onnx --max-size 25MB",
  "model_quantized.onnx --against model.onnx --text lines.txt",
  "encoder.onnx --against model.safetensors --filter encoder",
)
  .argument("<model>", "a path or a URL")
  .option("--against <reference>", "fail unless the weights are those of this model, identical or rounded")
  .addOption(filterOption())
  .addOption(ignoreOption())
  .option("--min-sqnr <db>", "the least signal to noise ratio of a weight (default: what its format explains)", parseDb)
  .option(
    "--min-coverage <share>",
    "fail if less of the reference's weight values is measured (default: 0.99)",
    numberParser("from 0 to 1", (share) => share >= 0 && share <= 1),
  )
  .addOption(inputsOption())
  .addOption(textOption())
  .addOption(tokenizerOption())
  .option(
    "--min-output-sqnr <db>",
    "with samples, the least signal to noise ratio of an output (default: 5, or 60 for identical weights)",
    parseDb,
  )
  .option("--max-size <size>", "fail if the model and its side files are larger, such as 25MB", parseSize)
  .option("--json", "print { passed, findings }")
  .action(async (given, flags) => {
    const { against, minSqnr, minCoverage, filter, ignore } = flags;
    for (const [flag, value] of Object.entries({ "min-sqnr": minSqnr, "min-coverage": minCoverage, filter, ignore }))
      if (against === undefined && value !== undefined)
        throw new Refusal(`--${flag} needs --against, to name the reference.`);
    const input = await openInput(given, flags).catch(asMissingShard);
    const findings = "model" in input ? await findingsOf(input, flags) : [input];
    const passed = findings.every(({ result }) => result !== "fail");
    // Set before printing, so that it holds even if the reader of a pipe leaves.
    if (!passed) process.exitCode = CHECK_FAILED;
    await (flags.json
      ? printJson({ passed, findings })
      : printFindings(findings, passed, "model" in input ? input.name : "The model"));
  });
