import { compareModels, type Comparison, type Pair } from "onnx-tensors";
import type { RunComparison } from "onnx-tensors/run";
import { displayName, formatBytes, formatCount, formatFigure, formatShape } from "../../report/format";
import { culpritText, outputText, worstFirst } from "../../report/run";
import { MADE_UP_NOTE, samplesText } from "../../report/samples";
import { formatOf } from "../../report/tensor-facts";
import {
  changeText,
  coveragePercent,
  formatSqnr,
  headlineOf,
  isIdentical,
  matchText,
  notMeasured,
  pairLabel,
  pairShape,
  pairsOf,
  type NotMeasured,
} from "../../report/verdict";
import { filterOption, ignoreOption, parseCount, subcommand } from "../arguments";
import { downloaded, openInput, type Input } from "../input";
import { printJson } from "../json";
import { withProgress } from "../progress";
import { inputsOption, textOption, tokenizerOption, trialOf, type Trial } from "../samples";
import { printFacts, printTable, type Column } from "../table";
import { comparisonFilters } from "../tensors";
import { print, printHeading, printRest } from "../terminal";

const PAIR_COLUMNS: Column<Pair>[] = [
  { title: "Result", text: ({ result }) => result },
  { title: "SQNR", text: formatSqnr, isNumeric: true },
  { title: "Max error", text: ({ maxAbsError }) => formatFigure(maxAbsError, 3), isNumeric: true },
  { title: "Format", text: ({ candidate }) => formatOf(candidate) },
  { title: "Shape", text: (pair) => formatShape(pairShape(pair)) },
  { title: "Paired", text: matchText },
  { title: "Tensor", text: pairLabel },
];
const MISMATCH_COLUMN: Column<Pair> = {
  title: "NaN or ∞",
  text: (pair) => formatCount(pair.nonFiniteMismatches),
  isNumeric: true,
};

/** Pairs that differ by NaN or infinity are ranked first. */
const pairColumns = ([worst]: Pair[]): Column<Pair>[] =>
  worst?.nonFiniteMismatches ? [MISMATCH_COLUMN, ...PAIR_COLUMNS] : PAIR_COLUMNS;

const UNMEASURED_COLUMNS: Column<NotMeasured>[] = [
  { title: "Size", text: ({ tensor }) => formatBytes(tensor.byteLength), isNumeric: true },
  { title: "Weight", text: ({ tensor }) => displayName(tensor.label) },
  { title: "Why", text: ({ reason }) => reason },
];

async function printFirst<Row>(heading: string, rows: Row[], columns: Column<Row>[], limit: number): Promise<void> {
  if (rows.length === 0) return;
  await printHeading(heading);
  await printTable(rows.slice(0, limit), columns);
  await printRest(rows.length - limit, "--all");
}

async function printComparison(comparison: Comparison, limit: number, isFiltered: boolean): Promise<void> {
  const { verdict, summary } = comparison;
  await print(headlineOf(comparison), "bold");
  await print(changeText(comparison));
  if (isFiltered) await print("All of this is only of the tensors that --filter and --ignore leave.", "yellow");
  await print(verdict.reasons.slice(0, limit), "yellow");
  await printRest(verdict.reasons.length - limit, "--all");
  await print("");
  const percent = coveragePercent(comparison);
  await printFacts({
    Coverage: percent ? `${percent} of the reference's weight values` : "no weight values to measure",
    Size: `${formatBytes(summary.referenceBytes)} → ${formatBytes(summary.candidateBytes)}, ${formatFigure(summary.bitsPerWeight, 3)} bits per weight`,
  });

  const changed = (kind: Pair["kind"]): Pair[] => pairsOf(comparison, kind).filter((pair) => !isIdentical(pair));
  const [worst, constants] = [changed("weight"), changed("constant")];
  await printFirst("Worst weights", worst, pairColumns(worst), limit);
  await printFirst("Constants that changed", constants, pairColumns(constants), limit);
  const left = notMeasured(comparison).filter(({ tensor }) => tensor.role === "weight");
  await printFirst("Not measured", left, UNMEASURED_COLUMNS, limit);
}

async function runBoth(reference: Input, candidate: Input, { runtime, feeds }: Trial): Promise<RunComparison> {
  const { compareRuns } = await import("onnx-tensors/run");
  const [first, second] = [await downloaded(reference), await downloaded(candidate)];
  return withProgress("Running", (task) =>
    compareRuns(first.model, second.model, feeds, { ...task, runtime, activations: true }),
  );
}

async function printRuns(runs: RunComparison, trial: Trial, limit: number): Promise<void> {
  await printHeading(`Outputs, on ${samplesText(trial)}`);
  const lines = [
    ...runs.nonFiniteOutputs.map(({ name, sample }) => `${name}: NaN or infinity, first in sample ${sample}`),
    ...runs.unmeasuredOutputs.map(({ name, reason }) => `${name}: no figures. ${reason}`),
    ...worstFirst(runs).map(outputText),
  ];
  await print(lines.slice(0, limit));
  await printRest(lines.length - limit, "--all");
  await print(culpritText(runs), runs.culprit ? "red" : undefined);
  if (trial.isMadeUp) await print(MADE_UP_NOTE, "yellow");
}

export const diff = subcommand(
  "diff",
  "Say whether a model's weights are a reference's, and how far off they are. With samples, the outputs too.",
  "model.onnx model_quantized.onnx",
  "model.onnx model_quantized.onnx --text lines.txt",
)
  .argument("<reference>", "the original: a path or a URL")
  .argument("<candidate>", "its export or quantization")
  .addOption(filterOption())
  .addOption(ignoreOption())
  .addOption(inputsOption())
  .addOption(textOption())
  .addOption(tokenizerOption())
  .option("--limit <count>", "list at most this many reasons and weights", parseCount, 10)
  .option("--all", "list them all")
  .option("--json", "print the whole comparison")
  .action(async (first, second, flags) => {
    const [reference, candidate] = [await openInput(first, flags), await openInput(second, flags)];
    const filters = comparisonFilters(reference, candidate, flags);
    const trial = await trialOf(flags, reference, candidate);
    const comparison = await withProgress("Comparing", (task) =>
      compareModels(reference.model, candidate.model, { ...task, ...filters }),
    );
    if (flags.json) {
      const runs = trial && {
        samples: trial.feeds.length,
        madeUp: trial.isMadeUp,
        ...(await runBoth(reference, candidate, trial)),
      };
      return printJson(runs ? { ...comparison, runs } : comparison);
    }
    const limit = flags.all ? Infinity : flags.limit;
    await printComparison(comparison, limit, (flags.filter ?? flags.ignore) !== undefined);
    if (trial) await printRuns(await runBoth(reference, candidate, trial), trial, limit);
  });
