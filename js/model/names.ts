// Finds a tensor by what a caller calls it.
import { nameStems } from "../engine/generated.js";
import { call } from "../engine/jobs.js";
import type { TensorInfo } from "./info.js";

/** The main graph's tensor wins over a subgraph's, and that over an attribute. */
function byName(tensors: readonly TensorInfo[]): Map<string, TensorInfo> {
  const rank = (info: TensorInfo): number => 2 * info.scope.length + (info.origin === "attribute" ? 1 : 0);
  const found = new Map<string, TensorInfo>();
  for (const info of tensors) {
    const rival = found.get(info.name);
    if (!rival || rank(info) < rank(rival)) found.set(info.name, info);
  }
  return found;
}

/** By label, and by the name that a weight had before it was quantized. What two tensors share means neither. */
function byAlias(tensors: readonly TensorInfo[]): Map<string, TensorInfo | undefined> {
  const found = new Map<string, TensorInfo | undefined>();
  const stems = call(nameStems(tensors.map(({ name, role }) => (role === "weight" ? name : ""))));
  for (const info of tensors)
    for (const alias of new Set([info.label, stems[info.id]]))
      if (alias) found.set(alias, found.has(alias) ? undefined : info);
  return found;
}

/** Each table is made when it is first needed. */
export function namesOf(tensors: readonly TensorInfo[]): (name: string) => TensorInfo | undefined {
  let names: Map<string, TensorInfo> | undefined;
  let aliases: Map<string, TensorInfo | undefined> | undefined;
  return (name) => (names ??= byName(tensors)).get(name) ?? (aliases ??= byAlias(tensors)).get(name);
}
