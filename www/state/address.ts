// Writes a screen as the query of an address, and reads it back. Only models that came by URL are in it.
import { displayName } from "../../report/format";
import type { ModelSource } from "../protocol";
import { load, opened, type OpenModel } from "./models";
import { notice } from "./notice";
import { sidesOf, TABS, WELCOME, type Screen, type Selection } from "./session";
import { fileAddress } from "./sources";

/** The parameter that holds a tensor's name, and the one that holds its id where names repeat. */
const PARAMETERS = { tensor: "id", pair: "id", partner: "partnerId" } as const;
type Parameter = keyof typeof PARAMETERS;

const urlOf = (source?: ModelSource) => (source && "url" in source ? source.url : undefined);

const firstNamed = (open: OpenModel, name: string | null) => open.rows.findIndex((row) => row.name === name);

export function queryOf({ first, second, tab, isSwapped, selection, module }: Screen): URLSearchParams {
  const [url, compare] = [urlOf(first), urlOf(second)];
  const [open, other] = [first && opened.get(first), compare === undefined ? undefined : second && opened.get(second)];
  if (!open || url === undefined) return new URLSearchParams();
  const query = new URLSearchParams({ url, ...(compare && { compare }), ...(other && isSwapped && { swap: "1" }) });
  if (tab !== (other ? "compare" : "tensors")) query.set("tab", tab);

  function name(parameter: Parameter, owner?: OpenModel, id = -1) {
    const row = owner?.rows[id];
    if (!row) return;
    query.set(parameter, row.name);
    if (firstNamed(owner, row.name) !== id) query.set(PARAMETERS[parameter], String(id));
  }
  if (selection && "tensor" in selection) {
    name("tensor", selection.isOfSecond ? other : open, selection.tensor);
    if (selection.isOfSecond && other) query.set("of", "compare");
  } else if (selection && "pair" in selection && other) {
    const { reference, candidate } = sidesOf(open, other, isSwapped);
    name("pair", reference, selection.pair.reference);
    name("partner", candidate, selection.pair.candidate);
    if (selection.pair.part) query.set("part", String(selection.pair.part));
  }
  if (module?.path) query.set("module", module.path);
  if (module?.skipped) query.set("skip", String(module.skipped));
  return query;
}

function selectionIn(query: URLSearchParams, open: OpenModel, other?: OpenModel): Selection | undefined {
  function find(parameter: Parameter, owner?: OpenModel): number | undefined {
    const [name, given] = [query.get(parameter), Number(query.get(PARAMETERS[parameter]) ?? NaN)];
    if (name === null || !owner) return undefined;
    const id = owner.rows[given]?.name === name ? given : firstNamed(owner, name);
    if (id >= 0) return id;
    const labelled = owner.rows.findIndex((row) => row.label === name);
    if (labelled >= 0) return labelled;
    notice.value ??= {
      title: `${owner.name} has no tensor called ${displayName(name)}`,
      lines: ["The link may be for another version of the model. Search the list for a part of the name."],
    };
    return undefined;
  }
  const isOfSecond = query.get("of") === "compare";
  const tensor = find("tensor", isOfSecond ? other : open);
  if (tensor !== undefined) return { tensor, isOfSecond };
  const sides = other && sidesOf(open, other, query.has("swap"));
  const reference = find("pair", sides?.reference);
  const part = Number(query.get("part")) || undefined;
  return reference === undefined
    ? undefined
    : { pair: { reference, candidate: find("partner", sides?.candidate), part } };
}

/** "v1.onnx/model.onnx" can be a path on this site, so what has no scheme is tried as that first. */
async function loadUrl(given: string | null, again: () => unknown): Promise<OpenModel | undefined> {
  if (!given) return undefined;
  const url = fileAddress(given);
  if (url !== given && !/^https?:/i.test(given)) {
    const here = await load({ url: given }, { again });
    if (here || !notice.value) return here;
    notice.value = undefined;
  }
  return load({ url }, { again });
}

/** Opens the models that a query names. Undefined if the first cannot be opened. */
export async function screenOf(query: URLSearchParams, again: () => unknown): Promise<Screen | undefined> {
  if (!query.get("url")) return WELCOME;
  const open = await loadUrl(query.get("url"), again);
  if (!open) return undefined;
  const other = await loadUrl(query.get("compare"), again);
  return {
    first: open.source,
    second: other?.source,
    siblings: [],
    tab: TABS.find((tab) => tab === query.get("tab")) ?? (other ? "compare" : "tensors"),
    isSwapped: query.has("swap"),
    selection: selectionIn(query, open, other),
    module: { path: query.get("module") ?? "", skipped: Math.max(0, Number(query.get("skip")) | 0) },
  };
}
