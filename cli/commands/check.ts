import { TensorError } from "onnx-tensors";
import { formatCount } from "../../report/format";
import { LEAST_COVERAGE } from "../../report/verdict";
import { numberParser, parseSize, subcommand } from "../arguments";
import { checkAgainst, checkContents, checkSize, type Finding } from "../checks";
import { CHECK_FAILED, Refusal, describe } from "../failure";
import { openInput, type Input } from "../input";
import { printJson } from "../json";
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
}

async function findingsOf(input: Input, flags: Flags): Promise<Finding[]> {
  const { against, minSqnr, minCoverage = LEAST_COVERAGE, maxSize } = flags;
  const reference = against === undefined ? undefined : await openReference(against, flags);
  const findings: Finding[] = [];
  for await (const found of checkContents(input)) findings.push(found);
  if (maxSize !== undefined) findings.push(await checkSize(input, maxSize));
  if (reference) for await (const found of checkAgainst(reference, input, minCoverage, minSqnr)) findings.push(found);
  return findings;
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
  "Fail if a model is broken, has NaN in a weight, or is too far from a reference.",
  "model.onnx",
  "model_quantized.onnx --against model.onnx --min-sqnr 20 --max-size 25MB",
)
  .argument("<model>", "a path or a URL")
  .option("--against <reference>", "compare the weights with those of this model")
  .option(
    "--min-sqnr <db>",
    "fail if any weight's signal to noise ratio is lower",
    numberParser("a number of dB", () => true),
  )
  .option(
    "--min-coverage <share>",
    `fail if less of the reference's weight values is measured (default: ${LEAST_COVERAGE})`,
    numberParser("from 0 to 1", (share) => share >= 0 && share <= 1),
  )
  .option("--max-size <size>", "fail if the model and its side files are larger, such as 25MB", parseSize)
  .option("--json", "print { passed, findings }")
  .action(async (given, flags) => {
    const { against, minSqnr, minCoverage } = flags;
    if (against === undefined && (minSqnr ?? minCoverage) !== undefined)
      throw new Refusal(
        `${minSqnr === undefined ? "--min-coverage" : "--min-sqnr"} needs --against, to name the reference.`,
      );
    const input = await openInput(given, flags).catch(asMissingShard);
    const findings = "model" in input ? await findingsOf(input, flags) : [input];
    const passed = findings.every(({ result }) => result !== "fail");
    // Set before printing, so that it holds even if the reader of a pipe leaves.
    if (!passed) process.exitCode = CHECK_FAILED;
    await (flags.json
      ? printJson({ passed, findings })
      : printFindings(findings, passed, "model" in input ? input.name : "The model"));
  });
