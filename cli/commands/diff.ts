import { compareModels, type Comparison } from "onnx-tensors";
import {
  displayName,
  formatBytes,
  formatCount,
  formatFigure,
  formatPercent,
  formatShape,
  plural,
} from "../../report/format";
import { formatOf } from "../../report/tensor-facts";
import {
  formatSqnr,
  isIdentical,
  matchText,
  notMeasured,
  pairLabel,
  pairShape,
  rankedPairs,
  verdictOf,
  type NotMeasured,
  type Pair,
} from "../../report/verdict";
import { filterOption, parseCount, subcommand } from "../arguments";
import { Refusal } from "../failure";
import { openInput } from "../input";
import { printJson } from "../json";
import { withProgress } from "../progress";
import { printFacts, printTable, type Column } from "../table";
import { matching } from "../tensors";
import { print, printHeading } from "../terminal";

const PAIR_COLUMNS: Column<Pair>[] = [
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
  if (rows.length > limit) await print(`${formatCount(rows.length - limit)} more. --all lists them.`, "dim");
}

async function printComparison(comparison: Comparison, limit: number, isFiltered: boolean): Promise<void> {
  const verdict = verdictOf(comparison);
  await print(verdict.headline, "bold");
  if (isFiltered) await print("All of this is only of the tensors that match --filter.", "yellow");
  await print(verdict.warnings, "yellow");
  await print("");
  await printFacts({
    Measured: `${plural(verdict.measured, "weight")}, ${formatCount(verdict.identical)} of them identical`,
    Coverage: `${formatPercent(verdict.coverage)} of the reference's weight values`,
    Size: `${formatBytes(verdict.referenceBytes)} → ${formatBytes(verdict.candidateBytes)}, ${formatFigure(verdict.bitsPerWeight, 3)} bits per weight`,
  });

  const differing = (kind: "weights" | "constants") =>
    rankedPairs(comparison, kind).filter((pair) => !isIdentical(pair));
  const [worst, constants] = [differing("weights"), differing("constants")];
  await printFirst("Worst weights", worst, pairColumns(worst), limit);
  const left = notMeasured(comparison);
  const weights = left.filter(({ tensor }) => tensor.role === "weight");
  await printFirst("Not measured", weights, UNMEASURED_COLUMNS, limit);

  if (limit === Infinity) await printFirst("Constants that differ", constants, pairColumns(constants), limit);
  const counts = [
    `${formatCount(constants.length)} with other values`,
    `${formatCount(left.length - weights.length)} not measured`,
  ];
  if (constants.length > 0 || left.length > weights.length)
    await print(["", `Constants do not count: ${counts.join(", ")}.`], "dim");
}

export const diff = subcommand(
  "diff",
  "Measure how far a model's weights are from a reference's.",
  "model.onnx model_quantized.onnx",
)
  .argument("<reference>", "the original: a path or a URL")
  .argument("<candidate>", "its export or quantization")
  .addOption(filterOption())
  .option("--limit <count>", "list at most this many weights", parseCount, 10)
  .option("--all", "list them all, and the constants that differ")
  .option("--json", "print the whole comparison")
  .action(async (first, second, flags) => {
    const [reference, candidate] = [await openInput(first, flags), await openInput(second, flags)];
    const filter = flags.filter === undefined ? undefined : matching(flags.filter);
    if (filter && !reference.model.tensors.some(filter))
      throw new Refusal(`No tensor of ${reference.name} matches --filter.`);
    const comparison = await withProgress("Comparing", (task) =>
      compareModels(reference.model, candidate.model, { ...task, filter }),
    );
    await (flags.json
      ? printJson(comparison)
      : printComparison(comparison, flags.all ? Infinity : flags.limit, filter !== undefined));
  });
