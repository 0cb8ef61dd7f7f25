// What `check` looks at.
import { compareModels, type Model } from "onnx-tensors";
import { digitsToTellApart, formatBytes, formatCount, formatFigure, formatPercent, plural } from "../report/format";
import { sideLocations } from "../report/tensor-facts";
import { formatDb, formatSqnr, pairLabel, rankedPairs, verdictOf } from "../report/verdict";
import { describe } from "./failure";
import { totalSize, type Input } from "./input";
import { withProgress } from "./progress";
import { titleOf } from "./tensors";

/** Any other diagnostic means that a tensor's real values were not seen. */
const WARNINGS_AFTER_READING = ["NON_FINITE", "FLOAT16_OVERFLOW", "NARROW_INDICES"];

/** One thing that was checked. A note is what could not be, and fails nothing. */
export interface Finding {
  readonly check: "sideFiles" | "tensors" | "values" | "size" | "coverage" | "sqnr";
  readonly result: "pass" | "fail" | "note";
  readonly message: string;
  readonly details: readonly string[];
}

/** Fails if there are faults. */
const finding = (check: Finding["check"], faults: string[], failed: string, passed: string): Finding =>
  faults.length > 0
    ? { check, result: "fail", message: failed, details: faults }
    : { check, result: "pass", message: passed, details: [] };

/** Sorts what `validate` found. A tensor whose side file is lost is not listed, since that file is. */
async function inspect(model: Model, lost: ReadonlySet<string | undefined>) {
  const diagnostics = await withProgress("Checking", (task) => model.validate({ ...task, values: true }));
  const found = {
    broken: [] as string[],
    nonFinite: [] as string[],
    notes: [] as string[],
    unchecked: new Set<number>(),
  };
  for (const { severity, code, tensor, tensorId = tensor, location, detail } of diagnostics) {
    const info = model.tensor(tensorId);
    const line = `${titleOf(info)}: ${detail}`;
    if (severity === "error" && !lost.has(location)) found.broken.push(line);
    if (code === "NON_FINITE" && info.role !== "constant") found.nonFinite.push(line);
    if (info.role !== "weight" || WARNINGS_AFTER_READING.includes(code)) continue;
    found.unchecked.add(info.id);
    if (severity === "warning") found.notes.push(line);
  }
  return found;
}

export async function* checkContents({ model }: Input): AsyncGenerator<Finding> {
  const sideFiles = await model.sideFiles();
  const unusable = sideFiles.flatMap(({ problem }) => (problem ? describe(problem) : []));
  if (sideFiles.length > 0)
    yield finding(
      "sideFiles",
      unusable,
      `${plural(unusable.length, "side file")} cannot be read.`,
      "Every side file is there.",
    );

  const lost = new Set(sideFiles.flatMap(({ location, problem }) => (problem ? location : [])));
  const { broken, nonFinite, notes, unchecked } = await inspect(model, lost);
  const checked = model.tensors.filter(({ role }) => role === "weight").length - unchecked.size;
  // What was not read is not vouched for.
  if (broken.length > 0 || lost.size === 0)
    yield finding(
      "tensors",
      broken,
      `${plural(broken.length, "tensor is", "tensors are")} broken.`,
      `No tensor is broken, of ${formatCount(model.tensors.length)}.`,
    );
  if (nonFinite.length > 0 || checked > 0)
    yield finding(
      "values",
      nonFinite,
      `NaN or infinity in ${plural(nonFinite.length, "tensor")}.`,
      `No NaN or infinity in ${plural(checked, "weight")}.`,
    );
  if (unchecked.size > 0) {
    const message = `The real values of ${plural(unchecked.size, "weight")} could not be checked.`;
    yield { check: "values", result: "note", message, details: notes };
  }
}

export async function checkSize(input: Input, limit: number): Promise<Finding> {
  const size = await totalSize(input);
  const text = formatBytes(size) === formatBytes(limit) ? (bytes: number) => plural(bytes, "byte") : formatBytes;
  const subject = sideLocations(input.model).size > 0 ? "With its side files, the model" : "The model";
  const message = `${subject} is ${text(size)}, ${size > limit ? "over" : "within"} the limit of ${text(limit)}.`;
  return { check: "size", result: size > limit ? "fail" : "pass", message, details: [] };
}

export async function* checkAgainst(
  reference: Input,
  candidate: Input,
  leastCoverage: number,
  leastSqnr?: number,
): AsyncGenerator<Finding> {
  const comparison = await withProgress("Comparing", (task) => compareModels(reference.model, candidate.model, task));
  const { coverage, warnings, headline } = verdictOf(comparison);
  const isCovered = coverage >= leastCoverage;
  const percent =
    isCovered || formatPercent(coverage) !== formatPercent(leastCoverage)
      ? formatPercent
      : (share: number) => `${formatFigure(100 * share, digitsToTellApart(coverage, leastCoverage))}%`;
  yield {
    check: "coverage",
    result: isCovered ? "pass" : "fail",
    message: `Coverage of the reference's weight values is ${percent(coverage)}, ${isCovered ? "and" : "but"} ${percent(leastCoverage)} is required.`,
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
  // Rounded, it would vouch for a limit that was not checked.
  const least = Number(leastSqnr.toFixed(1)) === leastSqnr ? formatDb(leastSqnr) : `${leastSqnr} dB`;
  yield finding(
    "sqnr",
    faults,
    `${plural(faults.length, "weight is", "weights are")} under ${least}.`,
    `No weight is under ${least}. ${headline}`,
  );
}
