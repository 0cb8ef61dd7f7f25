// All that the command prints passes through here, so that no text from a file can drive a terminal.
import { styleText } from "node:util";
import { formatCount } from "../report/format";

type Style = Parameters<typeof styleText>[0];
type Lines = string | readonly string[];

/** Control characters, line separators, and the marks that reorder text. */
const UNPRINTABLE = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

/** The escapes are those of JSON, so that this can be applied to JSON too. */
export const printable = (text: string): string =>
  text.replace(UNPRINTABLE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);

export const isTerminal = (stream: NodeJS.WriteStream): boolean => stream.isTTY && process.env.TERM !== "dumb";

function render(stream: NodeJS.WriteStream, lines: Lines, style?: Style): string {
  const text = [lines].flat().map(printable).join("\n");
  if (!style || !isTerminal(stream) || process.env.NO_COLOR) return text;
  // Node's own check differs between its versions, and turns colour off wherever CI is set.
  return styleText(style, text, { validateStream: false });
}

/** Writes results to standard output. Waiting for it keeps a slow reader from filling memory. */
export async function print(lines: Lines, style?: Style): Promise<void> {
  if (typeof lines !== "string" && lines.length === 0) return;
  await new Promise((resolve) => process.stdout.write(`${render(process.stdout, lines, style)}\n`, resolve));
}

export const printHeading = (text: string): Promise<void> => print(["", text], "bold");

/** Ends a list that was cut short, if it was. */
export const printRest = (count: number, flag: string, indent = ""): Promise<void> =>
  print(count > 0 ? `${indent}${formatCount(count)} more. ${flag} lists them.` : [], "dim");

/** Writes anything else to standard error. */
export function warn(lines: Lines, style?: Style): void {
  process.stderr.write(`${render(process.stderr, lines, style)}\n`);
}
