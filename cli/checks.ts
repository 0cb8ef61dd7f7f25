// What `check` looks at.
import type { Comparison, Model } from "onnx-tensors";
import { formatBytes, formatCount, plural } from "../report/format";
import { sideLocations } from "../report/tensor-facts";
import { changeText, coveragePercent, headlineOf } from "../report/verdict";
import { describe } from "./failure";
import { totalSize, type Input } from "./input";
import { withProgress } from "./progress";
import { titleOf } from "./tensors";

/** Any other diagnostic means that a tensor's real values were not seen. */
const WARNINGS_AFTER_READING = ["NON_FINITE", "FLOAT16_OVERFLOW", "NARROW_INDICES"];

/** One thing that was checked. A note is what could not be, and fails nothing. */
export interface Finding {
  readonly check: "sideFiles" | "tensors" | "values" | "size" | "verdict" | "coverage" | "activations" | "outputs";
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
  const [broken, nonFinite, notes]: [string[], string[], string[]] = [[], [], []];
  const unchecked = new Set<number>();
  for (const { severity, code, tensor, tensorId = tensor, location, detail, intended } of diagnostics) {
    const info = model.tensor(tensorId);
    // That a side file is too long is said of the file.
    if (severity === "warning" && code === "EXTERNAL_DATA") continue;
    const line = `${titleOf(info)}: ${detail}`;
    if (severity === "error" && !lost.has(location)) broken.push(line);
    if (code === "NON_FINITE" && !intended) nonFinite.push(line);
    if (info.role !== "weight" || WARNINGS_AFTER_READING.includes(code)) continue;
    unchecked.add(info.id);
    if (severity === "warning") notes.push(line);
  }
  return { broken, nonFinite, notes, unchecked };
}

export async function* checkContents({ model }: Input): AsyncGenerator<Finding> {
  const sideFiles = await model.sideFiles();
  const unusable = sideFiles.flatMap(({ problem, warning }) => [problem ?? warning ?? []].flat().map(describe));
  if (sideFiles.length > 0)
    yield finding(
      "sideFiles",
      unusable,
      `${plural(unusable.length, "side file is", "side files are")} missing or wrong.`,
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

export function* verdictFindings(comparison: Comparison): Generator<Finding> {
  const { result, findings } = comparison.verdict;
  const messages = (isNote: boolean): string[] =>
    findings.filter((each) => (each.result === "note") === isNote).map(({ message }) => message);
  yield {
    check: "verdict",
    result: result === "identical" || result === "rounded" ? "pass" : "fail",
    message: `${headlineOf(comparison)} ${changeText(comparison)}`,
    details: messages(false),
  };
  const percent = coveragePercent(comparison);
  const message = percent
    ? `${percent} of the reference's weight values were measured.`
    : "There are no weight values to measure.";
  const isShort = percent !== undefined && findings.some(({ kind }) => kind === "coverage");
  const advice = isShort
    ? " If the rest is meant to be left out, say so with --filter, --ignore or --min-coverage."
    : "";
  yield { check: "coverage", result: "note", message: message + advice, details: messages(true) };
}

export const ACTIVATIONS_NOTE: Finding = {
  check: "activations",
  result: "note",
  message: "The model was not run, so its graph and its activations were not checked. --inputs or --text runs it.",
  details: [],
};
