import { compareModels } from "onnx-tensors";
import { formatBytes, formatCount, formatPercent, plural } from "../../report/format";
import { formatDb, formatSqnr, LEAST_COVERAGE, pairLabel, rankedPairs, verdictOf } from "../../report/verdict";
import { numberParser, parseSize, subcommand } from "../arguments";
import { CHECK_FAILED, Refusal, reworded } from "../failure";
import { openInput, sidePlace, sizeOf, type Input } from "../input";
import { printJson } from "../json";
import { withProgress } from "../progress";
import { titleOf } from "../tensors";
import { print } from "../terminal";

const LISTED_DETAILS = 20;

/** One thing that was checked. A note is what could not be, and fails nothing. */
interface Finding {
  readonly check: "sideFiles" | "tensors" | "values" | "size" | "coverage" | "sqnr";
  readonly result: "pass" | "fail" | "note";
  readonly message: string;
  readonly details: readonly string[];
}

const MARKS = { pass: ["ok  ", undefined], fail: ["FAIL", "red"], note: ["note", "yellow"] } as const;

/** Fails if there are faults. */
const finding = (check: Finding["check"], faults: string[], failed: string, passed: string): Finding =>
  faults.length > 0
    ? { check, result: "fail", message: failed, details: faults.map(reworded) }
    : { check, result: "pass", message: passed, details: [] };

async function* checkContents({ model }: Input): AsyncGenerator<Finding> {
  const sideFiles = await model.sideFiles();
  const unusable = sideFiles.flatMap(({ problem }) => problem?.message ?? []);
  if (sideFiles.length > 0)
    yield finding(
      "sideFiles",
      unusable,
      `${plural(unusable.length, "side file")} cannot be read.`,
      "Every side file is there.",
    );

  const diagnostics = await withProgress("Checking", (task) => model.validate({ ...task, values: true }));
  const lost = new Set(sideFiles.flatMap(({ location, problem }) => (problem ? [location] : [])));
  const [broken, nonFinite, unchecked] = [[] as string[], [] as string[], new Map<number, string>()];
  for (const { severity, code, tensor, tensorId = tensor, location, detail } of diagnostics) {
    const info = model.tensor(tensorId);
    const line = `${titleOf(info)}: ${detail}`;
    const isLost = location !== undefined && lost.has(location);
    if (severity === "error" && !isLost) broken.push(line);
    if (info.role !== "weight" || code === "FLOAT16_OVERFLOW" || code === "NARROW_INDICES") continue;
    if (code === "NON_FINITE") nonFinite.push(line);
    else unchecked.set(info.id, severity === "error" ? "" : reworded(line));
  }
  const weights = model.tensors.filter(({ role }) => role === "weight").length;
  if (broken.length > 0 || lost.size === 0)
    yield finding(
      "tensors",
      broken,
      `${plural(broken.length, "tensor is", "tensors are")} broken.`,
      `No tensor is broken, of ${formatCount(model.tensors.length)}.`,
    );
  yield finding(
    "values",
    nonFinite,
    `NaN or infinity in ${plural(nonFinite.length, "weight")}.`,
    `No NaN or infinity in ${plural(weights - unchecked.size, "weight")}.`,
  );
  if (unchecked.size > 0) {
    const message = `The real values of ${plural(unchecked.size, "weight")} could not be checked.`;
    yield { check: "values", result: "note", message, details: [...unchecked.values()].filter(Boolean) };
  }
}

async function checkSize(input: Input, limit: number): Promise<Finding> {
  const sideFiles = (await input.model.sideFiles()).filter(({ problem }) => !problem);
  let size = await sizeOf(input, input.place);
  for (const { location } of sideFiles) size += await sizeOf(input, sidePlace(input, location));
  const text = formatBytes(size) === formatBytes(limit) ? (bytes: number) => plural(bytes, "byte") : formatBytes;
  const subject = sideFiles.length > 0 ? "With its side files, the model" : "The model";
  const message = `${subject} is ${text(size)}, ${size > limit ? "over" : "within"} the limit of ${text(limit)}.`;
  return { check: "size", result: size > limit ? "fail" : "pass", message, details: [] };
}

async function* checkAgainst(
  reference: Input,
  candidate: Input,
  leastCoverage: number,
  leastSqnr?: number,
): AsyncGenerator<Finding> {
  const comparison = await withProgress("Comparing", (task) => compareModels(reference.model, candidate.model, task));
  const { coverage, warnings, headline } = verdictOf(comparison);
  const isCovered = coverage >= leastCoverage;
  yield {
    check: "coverage",
    result: isCovered ? "pass" : "fail",
    message: `Coverage of the reference's weight values is ${formatPercent(coverage)}, ${isCovered ? "and" : "but"} ${formatPercent(leastCoverage)} is required.`,
    details: warnings,
  };
  const pairs = rankedPairs(comparison);
  if (leastSqnr === undefined || pairs.length === 0) {
    const advice = pairs.some(({ sqnrDb }) => sqnrDb < Infinity) ? " --min-sqnr sets a limit." : "";
    return yield { check: "sqnr", result: "note", message: headline + advice, details: [] };
  }
  // SQNR leaves out a value that is finite on one side only, so it cannot vouch for such a weight.
  const faults = pairs
    .filter(({ sqnrDb, nonFiniteMismatches }) => sqnrDb < leastSqnr || nonFiniteMismatches > 0)
    .map(
      (pair) =>
        `${pairLabel(pair)}: ${pair.nonFiniteMismatches > 0 ? "NaN or infinity on one side only" : formatSqnr(pair)}`,
    );
  const least = formatDb(leastSqnr);
  yield finding(
    "sqnr",
    faults,
    `${plural(faults.length, "weight is", "weights are")} under ${least}.`,
    `No weight is under ${least}. ${headline}`,
  );
}

async function openReference(given: string, flags: { header?: string[] }): Promise<Input> {
  const reference = await openInput(given, flags);
  // That would lower the coverage, and is no fault of the model that is checked.
  for (const { problem } of await reference.model.sideFiles())
    if (problem) throw new Refusal(`${reference.name}: ${reworded(problem.message)}`);
  return reference;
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
    const { against, minSqnr, minCoverage, maxSize } = flags;
    if (against === undefined && (minSqnr ?? minCoverage) !== undefined)
      throw new Refusal(
        `${minSqnr === undefined ? "--min-coverage" : "--min-sqnr"} needs --against, to name the reference.`,
      );
    const input = await openInput(given, flags);
    const reference = against === undefined ? undefined : await openReference(against, flags);
    const findings: Finding[] = [];
    for await (const found of checkContents(input)) findings.push(found);
    if (maxSize !== undefined) findings.push(await checkSize(input, maxSize));
    if (reference)
      for await (const found of checkAgainst(reference, input, minCoverage ?? LEAST_COVERAGE, minSqnr))
        findings.push(found);
    const passed = findings.every(({ result }) => result !== "fail");
    // Set before printing, so that it holds even if the reader of a pipe leaves.
    if (!passed) process.exitCode = CHECK_FAILED;
    await (flags.json ? printJson({ passed, findings }) : printFindings(findings, passed, input.name));
  });
