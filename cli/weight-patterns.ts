// The flags that pick weights by a pattern: --keep and --set.
import { InvalidArgumentError } from "@commander-js/extra-typings";
import type { TensorInfo } from "onnx-tensors";
import type { RewriteOptions, WeightFormat } from "onnx-tensors/write";
import { displayName, formatCount, plural } from "../report/format";
import { Refusal } from "./failure";
import type { Input } from "./input";
import { matching } from "./tensors";

export const WEIGHT_FORMATS = ["float16", "int8", "int4"] as const;
const LISTED_WEIGHTS = 6;

export interface Setting {
  readonly pattern: string;
  readonly format: WeightFormat;
}

export function parseSetting(text: string, earlier: Setting[] | undefined): Setting[] {
  const [, pattern, name] = /^(.*\S)\s*=\s*(\w+)$/.exec(text) ?? [];
  const format = WEIGHT_FORMATS.find((format) => format === name);
  if (pattern && format) return [...(earlier ?? []), { pattern, format }];
  throw new InvalidArgumentError(`It must be PATTERN=FORMAT, with one of ${WEIGHT_FORMATS.join(", ")}.`);
}

interface Match {
  readonly flag: string;
  readonly weights: ReadonlySet<TensorInfo>;
}

/** A pattern that matches nothing is most likely a typing error, which would quantize what was to be kept. */
function match({ model, name }: Input, pattern: string, flag: string): Match {
  const weights = new Set(model.tensors.filter(({ role }) => role === "weight").filter(matching(pattern)));
  if (weights.size > 0) return { flag, weights };
  throw new Refusal(`No weight of ${name} matches ${flag}.`, 'It takes words, such as "layer 3 query", or a path.');
}

function matchLine({ flag, weights }: Match): string {
  const labels = [...weights].slice(0, LISTED_WEIGHTS).map(({ label }) => displayName(label));
  const more = weights.size > labels.length ? ` and ${formatCount(weights.size - labels.length)} more` : "";
  return `${flag} matches ${plural(weights.size, "weight")}: ${labels.join(", ")}${more}`;
}

/** The writer's options for them, and a line for what each matches. Of two settings, the later counts. */
export function applyPatterns(
  input: Input,
  keep: readonly string[] = [],
  settings: readonly Setting[] = [],
): { options: Pick<RewriteOptions, "keep" | "set">; lines: string[] } {
  const kept = keep.map((pattern) => match(input, pattern, `--keep "${pattern}"`));
  const set = settings.map(({ pattern, format }) => ({
    ...match(input, pattern, `--set "${pattern}=${format}"`),
    format,
  }));
  const latestFirst = [...set].reverse();
  return {
    options: {
      keep: (weight) => kept.some(({ weights }) => weights.has(weight)),
      set: (weight) => latestFirst.find(({ weights }) => weights.has(weight))?.format,
    },
    lines: [...kept, ...set].map(matchLine),
  };
}
