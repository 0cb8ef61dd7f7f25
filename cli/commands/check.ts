import { TensorError } from "onnx-tensors";
import { formatCount } from "../../report/format";
import { filterOption, ignoreOption, numberParser, parseSize, subcommand } from "../arguments";
import { ACTIVATIONS_NOTE, checkAgainst, checkContents, checkSize, type Finding } from "../checks";
import { CHECK_FAILED, Refusal, describe } from "../failure";
import { openInput, type Input } from "../input";
import { printJson } from "../json";
import { comparisonFilters } from "../tensors";
import { print } from "../terminal";

const LISTED_DETAILS = 20;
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

interface Flags {
  header?: string[];
  against?: string;
  minSqnr?: number;
  minCoverage?: number;
  maxSize?: number;
  filter?: string;
  ignore?: string[];
}

async function findingsOf(input: Input, flags: Flags): Promise<Finding[]> {
  const { against, minSqnr, minCoverage, maxSize } = flags;
  const reference = against === undefined ? undefined : await openReference(against, flags);
  const findings: Finding[] = [];
  for await (const found of checkContents(input)) findings.push(found);
  if (maxSize !== undefined) findings.push(await checkSize(input, maxSize));
  if (reference) {
    const options = { ...comparisonFilters(reference, input, flags), minCoverage, minSqnrDb: minSqnr };
    for await (const found of checkAgainst(reference, input, options)) findings.push(found);
  }
  return [...findings, ACTIVATIONS_NOTE];
}

async function printFindings(findings: Finding[], passed: boolean, name: string): Promise<void> {
  await print(`${name} ${passed ? "passed" : "failed"}.`, passed ? "green" : "red");
  for (const { result, message, details } of findings) {
    const [mark, style] = MARKS[result];
    const more =
      details.length > LISTED_DETAILS
        ? [`${formatCount(details.length - LISTED_DETAILS)} more. --json lists them.`]
        : [];
    await print(`${mark}  ${message}`, style);
    await print([...details.slice(0, LISTED_DETAILS), ...more].map((line) => `        ${line}`));
  }
}

export const check = subcommand(
  "check",
  "Fail if a model is broken, has NaN in a weight, or is not a right copy of a reference.",
  "model.onnx",
  "model_quantized.onnx --against model.onnx --max-size 25MB",
  "encoder.onnx --against model.safetensors --filter encoder",
)
  .argument("<model>", "a path or a URL")
  .option("--against <reference>", "fail unless the weights are those of this model, identical or rounded")
  .addOption(filterOption())
  .addOption(ignoreOption())
  .option(
    "--min-sqnr <db>",
    "the least signal to noise ratio of a weight (default: what its format explains)",
    numberParser("a number of dB", () => true),
  )
  .option(
    "--min-coverage <share>",
    "fail if less of the reference's weight values is measured (default: 0.99)",
    numberParser("from 0 to 1", (share) => share >= 0 && share <= 1),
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
