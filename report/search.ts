// Finds tensors as people name them: "layer 3 query", a path with dots or slashes, "int8" or "384x384".
import type { TensorInfo } from "onnx-tensors";
import { formatOf, tagOf } from "./tensor-facts";

/** What a search looks through, prepared once for each tensor. */
export interface Searchable {
  readonly label: string;
  readonly name: string;
  readonly nodes: string;
  readonly facts: string;
  readonly shapes: string;
}

/** Lower case, with one space for each run of punctuation. */
const plain = (text: string): string =>
  text
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, " ")
    .trim();

export const searchable = (info: TensorInfo): Searchable => ({
  label: plain(info.label),
  name: plain(info.name),
  nodes: plain(info.consumers.map(({ node, opType }) => `${node} ${opType}`).join(" ")),
  facts: plain(`${info.dtype} ${formatOf(info)} ${tagOf(info)}`),
  shapes: `${info.shape.join("x")} ${info.logicalShape.join("x")}`,
});

/** Matches anywhere, except that 3 is not part of 13 or 30. `text` holds no character that a pattern treats specially. */
const patternOf = (text: string): RegExp =>
  new RegExp(`${/^\d/.test(text) ? "(?<!\\d)" : ""}${text}${/\d$/.test(text) ? "(?!\\d)" : ""}`);

function wordTest(word: string, isAlone: boolean): (tensor: Searchable) => boolean {
  const [whole, parts] = [patternOf(plain(word)), plain(word).split(" ").map(patternOf)];
  // Beside other words, a number is a layer's: "layer 8" does not mean int8, nor "layer 3" a 3 × 3 kernel.
  const isNumber = /^\d+$/.test(word);
  const canBeShape = isNumber ? isAlone : /^\d+(x\d+)+$/.test(word);
  return ({ label, name, nodes, facts, shapes }) =>
    [label, name, nodes].some((text) => parts.every((part) => part.test(text))) ||
    (!isNumber && whole.test(facts)) ||
    (canBeShape && whole.test(shapes));
}

/** Rates how well a tensor answers a query: 0 is not at all, and higher is better. An empty query finds all. */
export function searchFor(query: string): (tensor: Searchable) => number {
  const words = query
    .toLowerCase()
    .replace(/(?<=\d)\s*[x×,]\s*(?=\d)/g, "x")
    .split(/[\s./[\]()]+/)
    .filter((word) => plain(word) !== "");
  if (words.length === 0) return () => 1;
  const tests = words.map((word) => wordTest(word, words.length === 1));
  const text = plain(words.join(" "));
  const [phrase, parts] = [patternOf(text), text.split(" ").map(patternOf)];
  return (tensor) => {
    const { label, name } = tensor;
    if (!tests.every((test) => test(tensor))) return 0;
    if (label === text || name === text) return 4;
    if (phrase.test(label) || phrase.test(name)) return 3;
    return parts.every((part) => part.test(label)) ? 2 : 1;
  };
}
