// Sorts and searches the table of tensors, which at 50,000 rows would stall the page.
import type { Model, QuantizationInfo, TensorInfo } from "onnx-tensors";
import { formatShape } from "../../report/format";
import { searchable, searchFor, type Searchable } from "../../report/search";
import { product } from "../../report/shapes";
import { consumerText, formatOf } from "../../report/tensor-facts";
import { recordsCsv } from "./exports";
import { modelOf } from "./models";

const SORT_VALUES = {
  label: (info) => info.label,
  name: (info) => info.name,
  bytes: (info) => info.byteLength,
  elements: (info) => product(info.logicalShape),
  format: formatOf,
} satisfies Record<string, (info: TensorInfo) => string | number>;

export type SortKey = keyof typeof SORT_VALUES;

interface Search {
  model: number;
  search: string;
}

export interface Arrangement extends Search {
  showsAll: boolean;
  /** Better matches come first, and the key only orders equal ones. */
  isRanked: boolean;
  key: SortKey;
  descending: boolean;
}

/** Puts layer 2 before layer 10. */
const collator = new Intl.Collator("en", { numeric: true });
const searchables = new WeakMap<Model, Searchable[]>();

/** How well each tensor answers a search, by id. 0 is not at all. */
export function matches({ model: handle, search }: Search): Uint8Array {
  const model = modelOf(handle);
  if (search.trim() === "") return new Uint8Array(model.tensors.length).fill(1);
  const texts = searchables.get(model) ?? model.tensors.map(searchable);
  searchables.set(model, texts);
  return Uint8Array.from(texts, searchFor(search));
}

function arranged(arrangement: Arrangement) {
  const { model, showsAll, isRanked, key, descending } = arrangement;
  const scores = matches(arrangement);
  const all = modelOf(model).tensors.filter(({ id }) => scores[id]);
  const weights = all.filter(({ role }) => role === "weight");
  const entries = (showsAll ? all : weights).map((info) => ({
    info,
    score: isRanked ? (scores[info.id] ?? 0) : 0,
    value: SORT_VALUES[key](info),
  }));
  entries.sort(({ score, value: a }, { score: otherScore, value: b }) => {
    const order = typeof a === "number" && typeof b === "number" ? a - b : collator.compare(String(a), String(b));
    return otherScore - score || (descending ? -order : order);
  });
  return { shown: entries.map(({ info }) => info), weights: weights.length, all: all.length };
}

/** The ids of the rows to show, in order, and how many weights and tensors match. */
export function arrange(arrangement: Arrangement) {
  const { shown, ...counts } = arranged(arrangement);
  return { ids: Uint32Array.from(shown, ({ id }) => id), ...counts };
}

function quantizationText({ scheme, bits, granularity, axis, blockSize }: QuantizationInfo): string {
  const spread = { tensor: "per tensor", axis: `on axis ${axis}`, block: `blocks of ${blockSize}` }[granularity];
  return `${scheme === "linear" ? `${bits}-bit` : scheme} ${spread}`;
}

export function tableCsv(arrangement: Arrangement): Blob {
  const columns = Object.entries({
    name: (info) => info.name,
    dtype: (info) => info.dtype,
    shape: (info) => formatShape(info.shape),
    elements: (info) => product(info.shape),
    bytes: (info) => info.byteLength,
    quantization: (info) =>
      info.quantization ? quantizationText(info.quantization) : info.unresolved && "stored codes",
    node: (info) => info.consumers.map(consumerText).join(", "),
    label: (info) => info.label,
    role: (info) => info.role,
    logicalShape: (info) => formatShape(info.logicalShape),
  } satisfies Record<string, (info: TensorInfo) => unknown>);
  const records = arranged(arrangement).shown.map((info) => columns.map(([, valueOf]) => valueOf(info)));
  return recordsCsv([columns.map(([name]) => name), ...records]);
}
