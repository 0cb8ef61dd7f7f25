// Checks on what JavaScript callers pass. Nothing is coerced.
import { type ErrorCode, fail, quote } from "./errors.js";

/** The built-in class of an object, such as "Float32Array". Unlike `instanceof`, it crosses realms. */
export function classOf(value: unknown): string | undefined {
  return (value as { [Symbol.toStringTag]?: string } | null | undefined)?.[Symbol.toStringTag];
}

function show(value: unknown): string {
  if (typeof value === "string") return quote(value);
  if (typeof value === "bigint") return `${value}n`;
  if (Array.isArray(value)) return "an array";
  return Object(value) === value ? `a value of type ${classOf(value) ?? typeof value}` : String(value);
}

export function refuse(argument: string, wanted: string, value: unknown, code: ErrorCode = "INVALID_ARGUMENT"): never {
  fail(code, `${argument} must be ${wanted}, but is ${show(value)}.`);
}

export function integer(argument: string, value: unknown, least = -Infinity, most = Infinity): number {
  if (typeof value === "number" && Number.isInteger(value) && value >= least && value <= most) return value;
  const range = most < Infinity ? ` from ${least} to ${most}` : least > -Infinity ? ` of at least ${least}` : "";
  refuse(argument, `an integer${range}`, value);
}

export function optionsOf<T extends object>(options: T | undefined, argument = "options"): Partial<T> {
  if (options === undefined) return {};
  const isRecord =
    typeof options === "object" && options !== null && !Array.isArray(options) && !ArrayBuffer.isView(options);
  return isRecord ? options : refuse(argument, "an object", options);
}

/** The one of `names` that has most pairs of letters in common with `name`. */
function nearest(name: string, names: readonly string[]): string | undefined {
  const pairs = (word: string): string[] =>
    Array.from(`^${word.toLowerCase()}`, (_, i) => `^${word.toLowerCase()}$`.slice(i, i + 2));
  const likeness = (other: string): number =>
    pairs(other).filter((pair) => pairs(name).includes(pair)).length / (other.length + name.length);
  return [...names].sort((a, b) => likeness(b) - likeness(a))[0];
}

/** The options of a public call. One that it does not know would change the answer in silence, and is refused. */
export function knownOptions<T extends object>(
  options: T | undefined,
  names: readonly (keyof T & string)[],
  argument = "options",
): Partial<T> {
  const given = optionsOf(options, argument);
  for (const name in given) {
    if (given[name] === undefined || (names as readonly string[]).includes(name)) continue;
    const known = `The nearest is ${nearest(name.slice(0, 100), names)}, of ${names.join(", ")}.`;
    fail("INVALID_ARGUMENT", `This call has no option ${quote(name)}. ${known}`);
  }
  return given;
}

/** The options of `TaskOptions`, which every long call knows. */
export const TASK_OPTIONS = ["signal", "onProgress"] as const;

interface Types {
  string: string;
  boolean: boolean;
  function: unknown;
}

export function optional<Type extends keyof Types, T>(argument: string, value: T, type: Type): T {
  return value === undefined || typeof value === type ? value : refuse(argument, `a ${type}`, value);
}

export function oneOf<T extends string>(argument: string, value: unknown, choices: readonly T[]): T {
  return choices.find((choice) => choice === value) ?? refuse(argument, `one of ${choices.join(", ")}`, value);
}

/** One size of a shape. */
export function sizeOf(argument: string, size: unknown): number {
  const isSize = typeof size === "number" && Number.isInteger(size) && size >= 0 && size < 2 ** 63;
  return isSize ? Math.abs(size) : refuse(argument, "an integer of at least 0", size, "INVALID_SHAPE");
}

/** A frozen copy of a fully known shape. */
export function shapeOf(shape: unknown, argument = "shape"): readonly number[] {
  if (!Array.isArray(shape)) refuse(argument, "an array of sizes", shape);
  return Object.freeze(Array.from(shape, (size, axis) => sizeOf(`${argument}[${axis}]`, size)));
}
