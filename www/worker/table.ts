// Sorts and searches the table of tensors, which at 50,000 rows would stall the page.
import type { Model, QuantizationInfo, TensorInfo } from "onnx-tensors";
import { formatShape } from "../../report/format";
import { byKey } from "../../report/lists";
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
  const rankOf = ({ id }: TensorInfo) => (isRanked ? (scores[id] ?? 0) : 0);
  const [compare, sign] = [byKey<TensorInfo>(SORT_VALUES[key]), descending ? -1 : 1];
  const shown = (showsAll ? all : weights).sort((a, b) => rankOf(b) - rankOf(a) || sign * compare(a, b));
  return { shown, weights: weights.length, all: all.length };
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
  const records = arranged(arrangement).shown.map((info) => ({
    ...info,
    shape: formatShape(info.shape),
    elements: product(info.shape),
    bytes: info.byteLength,
    quantization: info.quantization ? quantizationText(info.quantization) : info.unresolved && "stored codes",
    node: info.consumers.map(consumerText).join(", "),
    logicalShape: formatShape(info.logicalShape),
  }));
  const fields = [
    "name",
    "dtype",
    "shape",
    "elements",
    "bytes",
    "quantization",
    "node",
    "label",
    "role",
    "logicalShape",
  ];
  return recordsCsv(records, fields);
}
