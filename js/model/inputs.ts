import { optionsOf, refuse } from "../base/arguments.js";
import type { Port } from "../engine/generated.js";
import { type Diagnostic, quote } from "../base/errors.js";
import { checkFeeds, type Feed } from "../shape/tensor-type.js";
import { valueInfoOf } from "./info.js";

/** Names listed in a message about an unknown feed. */
const MOST_NAMES_SHOWN = 12;

export function checkInputs(ports: readonly Port[], feeds: Record<string, unknown>): Diagnostic[] {
  if (feeds === undefined || Symbol.iterator in optionsOf(feeds, "feeds"))
    refuse("feeds", "an object of tensors by name", feeds);
  const diagnostics: Diagnostic[] = [];
  const report = (tensor: string, message: string): number =>
    diagnostics.push({ severity: "error", code: "NOT_FOUND", tensor, message, detail: message });
  const given: Feed[] = [];
  for (const port of ports) {
    const { name, type } = valueInfoOf(port);
    const subject = `Input ${quote(name)}`;
    const tensor = Object.hasOwn(feeds, name) ? feeds[name] : undefined;
    if (tensor !== undefined && type) given.push({ name, subject, type, tensor });
    if (tensor === undefined && !port.hasInitializer) {
      report(name, `${subject} is missing${type ? `: ${type.dtype} ${type.shape.toString()} is expected` : ""}.`);
    }
  }
  const known = new Set(ports.map((port) => port.name));
  const needed = ports
    .filter((port) => !port.hasInitializer)
    .slice(0, MOST_NAMES_SHOWN)
    .map((port) => quote(port.name));
  for (const name of Object.keys(feeds)) {
    if (!known.has(name))
      report(name, `The model has no input ${quote(name)}. It takes ${needed.join(", ") || "none"}.`);
  }
  return [...diagnostics, ...checkFeeds(given)];
}
