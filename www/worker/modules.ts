// The tree of a model's modules, cut down to what a picture can show.
import { bytesByModule, dominantWeight, joinModules, type Module } from "../../report/bytes-by-module";
import { plural } from "../../report/format";
import { modelOf } from "./models";

/** A smaller share of the picture is a few pixels. */
const SMALLEST_SHARE = 1 / 2000;

/** Small parts become one, which leads to the module that holds them. */
function pruned(module: Module, leastBytes: number): Module {
  const large = module.children.filter(({ bytes }) => bytes >= leastBytes);
  const small = module.children.slice(large.length);
  const rest = joinModules(module.path, "", small);
  const name = plural(rest.tensors, "small tensor");
  const others = (small.length > 1 ? [{ ...rest, name }] : small).map((part) => ({ ...part, children: [] }));
  return { ...module, children: [...large.map((child) => pruned(child, leastBytes)), ...others] };
}

/** The modules from the whole model down to the one at `path`. */
function trailTo(path: string, module: Module): Module[] {
  const next = module.children.find((child) => child.id === undefined && `${path}.`.startsWith(`${child.path}.`));
  return [module, ...(next ? trailTo(path, next) : [])];
}

export function moduleTree({ model, path }: { model: number; path: string }) {
  const whole = bytesByModule(modelOf(model).tensors);
  const trail = trailTo(path, whole);
  const shown = trail.at(-1) ?? whole;
  return {
    tree: pruned(shown, Math.max(1, shown.bytes * SMALLEST_SHARE)),
    trail: trail.map(({ path, name }) => ({ path, name })),
    remark: dominantWeight(whole),
  };
}
