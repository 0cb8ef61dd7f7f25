// Finds tensors as people name them: "layer 3 query", a path with dots, "int8" or "384x384".
import type { TensorInfo } from "onnx-tensors";
import { formatOf, tagOf } from "./tensor-facts";

/** What a search looks through, prepared once for each tensor. */
export interface Searchable {
  readonly label: string;
  readonly name: string;
  /** Its label, its name, and its consumers or the node that computed it. */
  readonly paths: readonly string[];
  readonly facts: string;
  readonly shapes: string;
}

type Test = (tensor: Searchable) => boolean;

/** Lower case, with a dot between the parts of a path, and an underscore for any other run of punctuation. */
const plain = (text: string): string =>
  text
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, (gap) => (/[./\s]/.test(gap) ? "." : "_"))
    .replace(/^[._]|[._]$/g, "");

export function searchable(info: TensorInfo): Searchable {
  const [label, name, format] = [plain(info.label), plain(info.name), formatOf(info)];
  const nodes = (info.producer ? [info.producer] : info.consumers).map(({ node, opType }) =>
    plain(`${node} ${opType}`),
  );
  return {
    label,
    name,
    paths: [label, name, ...nodes],
    facts: plain(`${info.dtype} ${format} ${format.replace(/^(\d+)-bit$/, "int$1")} ${tagOf(info)}`),
    shapes: `${info.shape.join("x")} ${info.logicalShape.join("x")}`,
  };
}

const WORD_START = "(?<![\\p{L}\\p{N}])";
/** The numbers in these say how a weight is stored, and not which one it is. */
const FORMAT_SUFFIXES = /_(?:q|fp|bnb|int)\d+/g;

/** `text` is plain. At either end, 3 is not part of 13 or 30. */
function patternOf(text: string, before = "", after = ""): RegExp {
  const body = text.replaceAll(".", "\\.").replaceAll("_", "[._]");
  const [start, end] = [/^\d/.test(text) ? "(?<!\\d)" : "", /\d$/.test(text) ? "(?!\\d)" : ""];
  return new RegExp(before + start + body + end + after, "u");
}

/** A path starts where a part does. So does a compound word, and a letter stands alone: "o_proj" is no "audio_proj". */
function wordTest(word: string): Test {
  const before = word.includes(".") ? "(?<![^.])" : word.includes("_") || word.length === 1 ? WORD_START : "";
  const inPath = patternOf(word, before, word.length === 1 ? "(?!\\p{L})" : "");
  const [inFacts, inShapes] = [patternOf(word, WORD_START), patternOf(word)];
  const isShape = /^\d+(x\d+)+$/.test(word);
  return ({ paths, facts, shapes }) =>
    paths.some((path) => inPath.test(path)) || inFacts.test(facts) || (isShape && inShapes.test(shapes));
}

/** Beside other words, a number is that of the word before it or, where that has none, any whole part of a path. */
function numberTest(number: string, wordBefore: string | undefined): Test {
  const [asPart, numbered] = [patternOf(number, "(?<![^.])", "(?![^.])"), wordBefore?.replace(/^.*[._]/, "")];
  const behindWord = numbered && new RegExp(`${numbered}\\p{L}*[._]?(\\d+)`, "gu");
  return ({ paths }) =>
    paths.some((path) => {
      const found = behindWord ? [...path.replace(FORMAT_SUFFIXES, "").matchAll(behindWord)] : [];
      return found.length > 0 ? found.some(([, digits]) => digits === number) : asPart.test(path);
    });
}

function loneNumberTest(number: string): Test {
  const pattern = patternOf(number);
  return ({ paths, shapes }) =>
    pattern.test(shapes) || paths.some((path) => pattern.test(path.replace(FORMAT_SUFFIXES, "")));
}

const isNumber = (word: string): boolean => /^\d+$/.test(word);

/** Rates how well a tensor answers a query: 0 is not at all, and higher is better. An empty query finds all. */
export function searchFor(query: string): (tensor: Searchable) => number {
  const words = query
    .replace(/(?<=\d)\s*[x×,]\s*(?=\d)/gi, "x")
    .replace(/(?<=\S)\[(\d+)\]/g, ".$1")
    .split(/[\s/[\]()]+/)
    .map(plain)
    .filter((word) => word !== "");
  if (words.length === 0) return () => 1;
  const tests = words.map((word, index) => {
    if (!isNumber(word)) return wordTest(word);
    const before = words[index - 1];
    return words.length === 1
      ? loneNumberTest(word)
      : numberTest(word, before && isNumber(before) ? undefined : before);
  });
  const text = words.join("_");
  const [whole, phrase, parts] = [patternOf(text, "^", "$"), patternOf(text), words.map((word) => patternOf(word))];
  return (tensor) => {
    const { label, name } = tensor;
    if (whole.test(label) || whole.test(name)) return 4;
    if (!tests.every((test) => test(tensor))) return 0;
    if (phrase.test(label) || phrase.test(name)) return 3;
    return parts.every((part) => part.test(label)) ? 2 : 1;
  };
}
