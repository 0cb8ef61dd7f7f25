import { compareModels, type Comparison, type Pair } from "onnx-tensors";
import { displayName, formatBytes, formatCount, formatFigure, formatPercent, formatShape } from "../../report/format";
import { formatOf } from "../../report/tensor-facts";
import {
  changeText,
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
import { openInput } from "../input";
import { printJson } from "../json";
import { withProgress } from "../progress";
import { printFacts, printTable, type Column } from "../table";
import { comparisonFilters } from "../tensors";
import { print, printHeading } from "../terminal";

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

async function printRest(count: number): Promise<void> {
  if (count > 0) await print(`${formatCount(count)} more. --all lists them.`, "dim");
}

async function printFirst<Row>(heading: string, rows: Row[], columns: Column<Row>[], limit: number): Promise<void> {
  if (rows.length === 0) return;
  await printHeading(heading);
  await printTable(rows.slice(0, limit), columns);
  await printRest(rows.length - limit);
}

async function printComparison(comparison: Comparison, limit: number, isFiltered: boolean): Promise<void> {
  const { verdict, summary } = comparison;
  await print(headlineOf(comparison), "bold");
  await print(changeText(comparison));
  if (isFiltered) await print("All of this is only of the tensors that --filter and --ignore leave.", "yellow");
  await print(verdict.reasons.slice(0, limit), "yellow");
  await printRest(verdict.reasons.length - limit);
  await print("");
  await printFacts({
    Coverage: `${formatPercent(summary.coverage)} of the reference's weight values`,
    Size: `${formatBytes(summary.referenceBytes)} → ${formatBytes(summary.candidateBytes)}, ${formatFigure(summary.bitsPerWeight, 3)} bits per weight`,
  });

  const changed = (kind: Pair["kind"]): Pair[] => pairsOf(comparison, kind).filter((pair) => !isIdentical(pair));
  const [worst, constants] = [changed("weight"), changed("constant")];
  await printFirst("Worst weights", worst, pairColumns(worst), limit);
  await printFirst("Constants that changed", constants, pairColumns(constants), limit);
  const left = notMeasured(comparison).filter(({ tensor }) => tensor.role === "weight");
  await printFirst("Not measured", left, UNMEASURED_COLUMNS, limit);
}

export const diff = subcommand(
  "diff",
  "Say whether a model's weights are a reference's, and how far off they are.",
  "model.onnx model_quantized.onnx",
)
  .argument("<reference>", "the original: a path or a URL")
  .argument("<candidate>", "its export or quantization")
  .addOption(filterOption())
  .addOption(ignoreOption())
  .option("--limit <count>", "list at most this many reasons and weights", parseCount, 10)
  .option("--all", "list them all")
  .option("--json", "print the whole comparison")
  .action(async (first, second, flags) => {
    const [reference, candidate] = [await openInput(first, flags), await openInput(second, flags)];
    const filters = comparisonFilters(reference, candidate, flags);
    const comparison = await withProgress("Comparing", (task) =>
      compareModels(reference.model, candidate.model, { ...task, ...filters }),
    );
    await (flags.json
      ? printJson(comparison)
      : printComparison(comparison, flags.all ? Infinity : flags.limit, (flags.filter ?? flags.ignore) !== undefined));
  });
