import { Option } from "@commander-js/extra-typings";
import type { TensorInfo } from "onnx-tensors";
import { bytesByModule, dominantWeight, largestModules, totalsOf } from "../../report/bytes-by-module";
import {
  displayName,
  formatBytes,
  formatCount,
  formatFigure,
  formatPercent,
  formatShape,
  plural,
} from "../../report/format";
import { byKey } from "../../report/lists";
import { product } from "../../report/shapes";
import { formatOf, sideLocations, tagOf } from "../../report/tensor-facts";
import { filterOption, parseCount, subcommand } from "../arguments";
import { openInput, type Input } from "../input";
import { printJson } from "../json";
import { printFacts, printTable, type Column } from "../table";
import { matching, titleOf } from "../tensors";
import { print, printHeading } from "../terminal";

const LISTED_MODULES = 8;
const ROLES = ["weight", "scale", "zeroPoint", "constant"] as const;

const ORDERS = {
  id: ({ id }) => id,
  name: ({ label }) => label,
  dtype: ({ dtype }) => dtype ?? "",
  size: ({ byteLength }) => -byteLength,
  values: ({ logicalShape }) => -product(logicalShape),
} satisfies Record<string, (info: TensorInfo) => string | number>;

function kindOf(info: TensorInfo): string {
  const tag = tagOf(info);
  if (tag === "broken") return `broken ${info.role}`;
  if (tag === "stored codes") return tag;
  return [tag, info.quantization && formatOf(info), info.role].filter(Boolean).join(" ");
}

const COLUMNS: Column<TensorInfo>[] = [
  { title: "Id", text: ({ id }) => `#${id}`, isNumeric: true },
  { title: "Dtype", text: ({ dtype }) => dtype ?? "unknown" },
  { title: "Shape", text: ({ logicalShape }) => formatShape(logicalShape) },
  { title: "Size", text: ({ byteLength }) => formatBytes(byteLength), isNumeric: true },
  { title: "Kind", text: kindOf },
  { title: "Tensor", text: titleOf },
];

async function printTotals({ model, name }: Input): Promise<void> {
  const { format, producer, producerVersion, opsets } = model.metadata;
  const totals = totalsOf(model.tensors);
  await print(name, "bold");
  await printFacts({
    Format: [format, ...opsets.map(({ domain, version }) => `${domain || "opset"} ${version}`)].join(", "),
    Producer: `${producer} ${producerVersion}`.trim(),
    Tensors: `${formatCount(model.tensors.length)}, of ${formatBytes(totals.bytes)}`,
    Weights:
      totals.weights > 0 &&
      `${formatCount(totals.weights)}, with ${plural(totals.parameters, "parameter")} at ${formatFigure(totals.bitsPerWeight, 3)} bits each`,
    "Side files": [...sideLocations(model)].join(", "),
  });
  if (totals.bytes === 0) return;

  const shares: Column<{ bytes: number; tensors: number }>[] = [
    { title: "Size", text: ({ bytes }) => formatBytes(bytes), isNumeric: true },
    { title: "Share", text: ({ bytes }) => formatPercent(bytes / totals.bytes), isNumeric: true },
    { title: "Tensors", text: ({ tensors }) => formatCount(tensors), isNumeric: true },
  ];
  const whole = bytesByModule(model.tensors);
  await printHeading("Where the bytes go");
  await printTable(totals.formats, [...shares, { title: "Format", text: ({ format }) => format }]);
  await print("");
  await printTable(largestModules(whole, LISTED_MODULES), [
    ...shares,
    { title: "Largest modules", text: ({ path }) => displayName(path) },
  ]);
  const dominant = dominantWeight(whole);
  if (dominant) await print(["", dominant]);
}

export const ls = subcommand(
  "ls",
  "List a model's totals, where its bytes go, and its tensors.",
  "model.onnx --sort size --limit 10",
  'model.onnx --filter "layer 3" --role weight --json',
)
  .argument("<model>", "a path or a URL")
  .addOption(filterOption())
  .option("--dtype <dtype>", "only tensors that are stored as this, such as float16")
  .addOption(new Option("--role <role>", "only tensors of this role").choices(ROLES))
  .addOption(
    new Option("--sort <key>", "sizes and counts come largest first")
      .choices(Object.keys(ORDERS) as (keyof typeof ORDERS)[])
      .default("id" as const),
  )
  .option("--reverse", "reverse the order")
  .option("--limit <count>", "list at most this many tensors", parseCount)
  .option("--json", "print { metadata, tensors }")
  .action(async (given, flags) => {
    const input = await openInput(given, flags);
    const { metadata, tensors: all } = input.model;
    const found = all
      .filter(({ dtype, role }) => (flags.dtype ?? dtype) === dtype && (flags.role ?? role) === role)
      .filter(matching(flags.filter))
      .sort(byKey(ORDERS[flags.sort]));
    const tensors = (flags.reverse ? found.reverse() : found).slice(0, flags.limit);
    if (flags.json) return printJson({ metadata, tensors });
    await printTotals(input);
    const part = tensors.length < all.length ? `${formatCount(tensors.length)} of ` : "";
    await printHeading(part + plural(all.length, "tensor"));
    await printTable(tensors, COLUMNS);
  });
