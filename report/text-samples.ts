// Turns lines of text into samples for a model. It is apart from samples.ts, so that the tokenizer can load late.
import { getBOMEncoding, legacyHookDecode as decode } from "@exodus/bytes/encoding-lite.js";
import { Tokenizer } from "@huggingface/tokenizers";
import { Tensor, type Model, type ValueInfo } from "onnx-tensors";
import type { Feeds } from "onnx-tensors/run";

/** Where the tokenizer states no limit. BERT has no more positions. */
const MOST_TOKENS = 512;

/** What we use of tokenizer.json ourselves, since the library neither cuts nor pads. */
interface TokenizerFile {
  readonly truncation?: { readonly max_length?: number } | null;
  readonly padding?: { readonly pad_id?: number } | null;
}

function isWellEncoded(text: Uint8Array): boolean {
  try {
    new TextDecoder(getBOMEncoding(text) ?? "utf-8", { fatal: true }).decode(text);
    return true;
  } catch {
    return false;
  }
}

function linesOf(text: Uint8Array): string[] {
  const decoded = decode(text);
  // The tokenizer would take what could not be decoded for an unknown word, and the figures would be of another text.
  // Text from the web often holds U+FFFD itself.
  const marks = decoded.includes("\ufffd") && !isWellEncoded(text) ? ["\0", "\ufffd"] : ["\0"];
  const lines = decoded.split(/\r\n?|\n/);
  const broken = lines.findIndex((line) => marks.some((mark) => line.includes(mark)));
  if (broken < 0) return lines;
  throw new Error(`Line ${broken + 1} of the samples has a broken character. Mend it, or save the file as UTF-8.`);
}

function openTokenizer(bytes: Uint8Array): { tokenizer: Tokenizer; file: TokenizerFile } {
  try {
    const file = JSON.parse(decode(bytes)) as TokenizerFile;
    return { tokenizer: new Tokenizer(file, {}), file };
  } catch (cause) {
    throw new Error(`The tokenizer is not a tokenizer.json of Hugging Face: ${(cause as Error).message}`, { cause });
  }
}

function idsInput({ inputs }: Model): ValueInfo {
  const integers = inputs.filter(({ type }) => type?.dtype === "int64" || type?.dtype === "int32");
  const input = integers.find(({ name }) => name === "input_ids") ?? integers[0];
  if (!input) throw new Error("The model takes no text: it has no input of token ids.");
  return input;
}

/** Cuts the text's own tokens, and keeps those that the tokenizer puts after them. */
function tokensOf(tokenizer: Tokenizer, line: string, most: number): number[] {
  const { ids } = tokenizer.encode(line);
  if (ids.length <= most) return ids;
  const special = tokenizer.encode("").ids;
  const closing = special.filter((id, index) => id === ids.at(index - special.length));
  return [...ids.slice(0, most - closing.length), ...closing];
}

/** One sample for each line that is not blank. For a model of fixed sizes, a line is padded and repeated. */
export function feedsOfText(text: Uint8Array, tokenizerJson: Uint8Array, model: Model): Feeds[] {
  const [input, { tokenizer, file }] = [idsInput(model), openTokenizer(tokenizerJson)];
  const mask = model.inputs.find(({ name }) => name === "attention_mask");
  const [batch = 1, length] = (input.type?.shape.dims ?? []).map(({ size }) => size ?? undefined);
  const samples = linesOf(text).flatMap((line): Feeds[] => {
    const ids = line.trim() ? tokensOf(tokenizer, line, length ?? file.truncation?.max_length ?? MOST_TOKENS) : [];
    if (ids.length === 0) return [];
    const shape = [batch, length ?? ids.length] as const;
    const tensorOf = ({ name, type }: ValueInfo, valueAt: (position: number) => number): [string, Tensor] => {
      const values = Array.from({ length: shape[0] * shape[1] }, (_, index) => valueAt(index % shape[1]));
      return [name, Tensor.from(values, shape, { dtype: type?.dtype })];
    };
    const entries = [tensorOf(input, (position) => ids[position] ?? file.padding?.pad_id ?? 0)];
    if (mask && shape[1] > ids.length) entries.push(tensorOf(mask, (position) => Number(position < ids.length)));
    return [Object.fromEntries(entries)];
  });
  if (samples.length === 0) throw new Error("The file of samples has no text.");
  return samples;
}
