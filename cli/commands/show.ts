import type { Stats } from "onnx-tensors";
import {
  digitsToTellApart,
  displayName,
  formatBox,
  formatBytes,
  formatCount,
  formatFigure,
  formatPercent,
  formatShape,
  plural,
} from "../../report/format";
import { product } from "../../report/shapes";
import { consumerText, schemeSentence } from "../../report/tensor-facts";
import { dtypeOfValues, hasMagnitude, shapeOfValues, whyNoRealValues } from "../../report/values";
import { subcommand } from "../arguments";
import { openInput } from "../input";
import { printJson } from "../json";
import { withProgress } from "../progress";
import { indexAt, parseSlice, rising, runShape, sliceOf, type Run } from "../slice";
import { aligned, printFacts } from "../table";
import { findTensor } from "../tensors";
import { print, printHeading } from "../terminal";
import { MOST_VALUES, textsAt, valueLines, type Subject } from "../value-lines";

const BINS = 15;
const LONGEST_BAR = 40;

async function printTensor({ model, info }: Subject): Promise<void> {
  const { id, name, label, dtype, shape, logicalShape, quantization } = info;
  const named = (id: number): string => `#${id} ${model.tensor(id).name}`;
  const { scaleIds = [], scaleFactor = 1, zeroPointId = null, defaultZeroPoint, scheme } = quantization ?? {};
  const factors = [...scaleIds.map(named), ...(scaleFactor === 1 ? [] : [formatFigure(scaleFactor, 7)])];
  const [real, stored] = [formatShape(logicalShape), formatShape(shape)];
  await print(displayName(label), "bold");
  await printFacts({
    Name: name !== label && name,
    Id: `#${id}`,
    Role: info.role,
    Dtype: dtype ?? "unknown",
    Shape: real === stored ? real : `${real}, stored as ${stored}`,
    Size: formatBytes(info.byteLength),
    Sparse: info.sparse && plural(info.sparse.nnz, "entry", "entries"),
    Quantization: quantization && schemeSentence(quantization),
    Scale: factors.join(" × "),
    "Zero point": zeroPointId === null ? scheme === "linear" && String(defaultZeroPoint) : named(zeroPointId),
    "Used by": info.consumers.map(consumerText).join(", "),
    Scope: info.scope.join(" > "),
    "Side file": info.external?.location,
  });
}

async function printStatistics(subject: Subject, runs: readonly Run[], stats: Stats): Promise<void> {
  // Read again, because statistics are float64 and an int64 has more digits.
  async function extreme(position: number | null): Promise<string | null> {
    if (position === null) return null;
    const [text = ""] = await textsAt(subject, rising(runs), position, 1);
    return runs.length > 0 ? `${text} at ${formatBox(indexAt(rising(runs), position))}` : text;
  }
  await printFacts({
    Count: formatCount(stats.count),
    Min: await extreme(stats.minIndex),
    Max: await extreme(stats.maxIndex),
    Mean: stats.mean !== null && formatFigure(stats.mean, digitsToTellApart(stats.min ?? 0, stats.max ?? 0)),
    Std: stats.std !== null && formatFigure(stats.std),
    Zeros: stats.count > 0 && `${formatCount(stats.zeros)} (${formatPercent(stats.zeros / stats.count)})`,
    NaN: formatCount(stats.nans),
    Infinite: formatCount(stats.infinities),
  });
  if (stats.nans + stats.infinities > 0)
    await print("Min, Max, Mean, Std and the histogram leave out NaN and infinity.", "dim");
}

function histogramLines(counts: Float64Array, min: number, max: number): string[] {
  const edge = (bin: number): number => min * (1 - bin / counts.length) + max * (bin / counts.length);
  const text = (bin: number): string => formatFigure(edge(bin), digitsToTellApart(min, max));
  // Rounded up, so that a single outlier shows.
  const bar = (count: number): string => "█".repeat(Math.ceil((LONGEST_BAR * count) / Math.max(...counts)));
  const rows = Array.from(counts, (count, bin) => [text(bin), "to", text(bin + 1), formatCount(count), bar(count)]);
  return aligned(rows, (column) => column < 4);
}

export const show = subcommand(
  "show",
  "Show a tensor's facts, statistics, histogram and values.",
  "model.onnx dense.weight",
  'model.onnx dense.weight --slice "0, :8"',
)
  .argument("<model>", "a path or a URL")
  .argument("<tensor>", 'a name, a label, or an id such as "#12"')
  .option("--slice <slice>", 'only this part, written as in NumPy: "0, :8" or "..., ::2"')
  .option("--stored", "show the codes of a quantized tensor instead of its real values")
  .option("--json", "print { tensor, stored, stats }")
  .action(async (given, name, flags) => {
    const input = await openInput(given, flags);
    const [{ model }, info] = [input, findTensor(input, name)];
    const reason = whyNoRealValues(info);
    const stored = flags.stored ?? reason !== undefined;
    const subject = { model, info, stored };
    const runs = parseSlice(flags.slice ?? "", shapeOfValues(info, stored));
    // The facts come first, since even a broken tensor has them.
    if (!flags.json) await printTensor(subject);
    const slice = flags.slice === undefined ? undefined : sliceOf(runs);
    const stats = hasMagnitude(dtypeOfValues(info, stored))
      ? await withProgress("Reading", (task) => model.stats(info, { ...task, stored, slice, bins: BINS }))
      : null;
    if (flags.json) return printJson({ tensor: info, stored, stats });

    if (reason) await print(["", `These are stored codes, not real values. ${reason}`], "yellow");
    const what = stored && (reason || info.quantization) ? "Stored codes" : "Values";
    const shape = runShape(runs);
    const part = flags.slice === undefined ? "" : ` of the slice (${formatShape(shape)})`;
    if (stats) {
      await printHeading(`Statistics${what === "Values" ? "" : " of the stored codes"}${part}`);
      await printStatistics(subject, runs, stats);
    }
    if (stats?.histogram && stats.min !== null && stats.max !== null && stats.min < stats.max) {
      await printHeading("Histogram");
      await print(histogramLines(stats.histogram, stats.min, stats.max));
    }
    const lines = await valueLines(subject, runs);
    await printHeading(what + part);
    await print(lines);
    if (product(shape) > MOST_VALUES)
      await print(`--slice shows up to ${formatCount(MOST_VALUES)} values in full, and export writes them all.`, "dim");
  });
