// Finds the tensors that the command line names.
import { distance } from "fastest-levenshtein";
import type { CompareOptions, TensorInfo } from "onnx-tensors";
import { displayName } from "../report/format";
import { searchable, searchFor } from "../report/search";
import { Refusal } from "./failure";
import type { Input } from "./input";
import { shortened } from "./table";

const SUGGESTIONS = 3;

/** Its label, and its name too where that differs. */
export const titleOf = ({ label, name }: TensorInfo): string =>
  displayName(label) + (name && name !== label ? ` (${name})` : "");

function rating(words: string): (info: TensorInfo) => number {
  const rate = searchFor(words);
  return (info) => rate(searchable(info));
}

/** What `--filter` keeps. */
export function matching(words: string | undefined): (info: TensorInfo) => boolean {
  if (words === undefined) return () => true;
  const rate = rating(words);
  return (info) => rate(info) > 0;
}

/** The name of a module means that module: Whisper's "encoder" is not its decoder's `encoder_attn` too. */
function matchingModule(words: string | undefined, ...inputs: Input[]): (info: TensorInfo) => boolean {
  const isInModule = ({ label }: TensorInfo): boolean =>
    label
      .split(/[./]/)
      .slice(0, -1)
      .some((part) => part === words);
  return inputs.some(({ model }) => model.tensors.some(isInModule)) ? isInModule : matching(words);
}

/** A pattern that matches nothing is most likely a typing error, which would check the wrong tensors. */
export function comparisonFilters(
  reference: Input,
  candidate: Input,
  { filter, ignore = [] }: { filter?: string; ignore?: string[] },
): Pick<CompareOptions, "filter" | "filterCandidate"> {
  const isWanted = matchingModule(filter, reference);
  if (filter !== undefined && !reference.model.tensors.some(isWanted))
    throw new Refusal(`No tensor of ${reference.name} matches --filter.`);
  const ignored = ignore.map((words) => {
    const matches = matchingModule(words, reference, candidate);
    if ([reference, candidate].some(({ model }) => model.tensors.some(matches))) return matches;
    throw new Refusal(`No tensor of either model matches --ignore "${words}".`);
  });
  const isKept = (info: TensorInfo): boolean => !ignored.some((matches) => matches(info));
  return { filter: (info) => isWanted(info) && isKept(info), filterCandidate: isKept };
}

/** Names that have the words in them, and then those that are fewest typing errors away. */
function nearestNames(tensors: readonly TensorInfo[], wanted: string): string[] {
  const rate = rating(wanted);
  const candidates = tensors.flatMap((info) => {
    // A weight comes before its scale, whose name has the same words.
    const found = rate(info) * (info.role === "weight" ? 1 : 0.5);
    const names = [info.label, info.name].filter(Boolean).map(shortened);
    const rated = names.map((name) => ({ name, found, errors: distance(shortened(wanted), name) }));
    // A tensor that was found by its words is best known by its label.
    return (found > 0 ? rated : rated.sort((a, b) => a.errors - b.errors)).slice(0, 1);
  });
  candidates.sort((a, b) => b.found - a.found || a.errors - b.errors);
  return [...new Set(candidates.map(({ name }) => name))].slice(0, SUGGESTIONS);
}

/** By its name, else by its label, else by `#` and its id. */
export function findTensor({ model, name }: Input, wanted: string): TensorInfo {
  if (model.tensors.some((info) => info.name === wanted)) return model.tensor(wanted);
  const labelled = model.tensors.filter(({ label }) => label === wanted);
  if (labelled.length > 1) {
    const ids = labelled.slice(0, SUGGESTIONS).map(({ id }) => `"#${id}"`);
    throw new Refusal(
      `${labelled.length} tensors have the label "${wanted}".`,
      `Give an id, such as ${ids.join(" or ")}.`,
    );
  }
  const found = labelled[0] ?? model.tensors[Number(/^#(\d+)$/.exec(wanted)?.[1])];
  if (found) return found;
  const nearest = nearestNames(model.tensors, wanted);
  throw new Refusal(`${name} has no tensor "${wanted}".`, nearest[0] && `Nearest: ${nearest.join(", ")}`);
}
