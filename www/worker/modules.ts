// The tree of a model's modules, cut down to what a picture can show.
import { bytesByModule, dominantWeight, joinModules, type Module } from "../../report/bytes-by-module";
import { plural } from "../../report/format";
import type { ModuleKey } from "../protocol";
import { modelOf } from "./models";

/** A smaller share of the picture is a few pixels. */
const SMALLEST_SHARE = 1 / 2000;
/** So many parts of the module in view get a tile, however small, so that zooming in always gets further. */
const LEAST_PARTS = 200;

export interface Part extends Omit<Module, "children"> {
  children: Part[];
  /** Set where it stands for the small parts of the module at `path`: how many larger ones there are. */
  skipped?: number;
}

/** Small parts become one, which leads to them. */
function pruned(module: Module, leastBytes: number, leastParts = 0, skipped = 0): Part {
  const large = module.children.filter(({ bytes }, at) => bytes >= leastBytes || at < leastParts);
  const small = module.children.slice(large.length);
  const rest = joinModules(module.path, "", small);
  const joined = { ...rest, name: plural(rest.tensors, "small tensor"), skipped: skipped + large.length };
  const others = (small.length > 1 ? [joined] : small).map((part) => ({ ...part, children: [] }));
  return { ...module, children: [...large.map((child) => pruned(child, leastBytes)), ...others] };
}

/** The modules from the whole model down to the one at `path`. */
function trailTo(path: string, module: Module): Module[] {
  const next = module.children.find((child) => child.id === undefined && `${path}.`.startsWith(`${child.path}.`));
  return [module, ...(next ? trailTo(path, next) : [])];
}

export function moduleTree({ model, path, skipped }: ModuleKey & { model: number }) {
  const whole = bytesByModule(modelOf(model).tensors);
  const trail = trailTo(path, whole);
  const module = trail.at(-1) ?? whole;
  if (skipped > 0) {
    const rest = joinModules(module.path, "", module.children.slice(skipped));
    trail.push({ ...rest, name: plural(rest.tensors, "small tensor") });
  }
  const shown = trail.at(-1) ?? whole;
  return {
    tree: pruned(shown, Math.max(1, shown.bytes * SMALLEST_SHARE), LEAST_PARTS, skipped),
    trail: trail.map(({ path, name }) => ({ path, name })),
    remark: dominantWeight(whole),
  };
}
