// What the subcommands share: their frame, and the parsers of their flags.
import { Command, InvalidArgumentError, Option } from "@commander-js/extra-typings";

/** A subcommand with `--header`, whose help ends in these examples. */
export function subcommand(name: string, description: string, ...examples: string[]) {
  const lines = examples.map((example) => `  onnx-tensors ${name} ${example}`);
  return (
    new Command(name)
      .description(description)
      // Parsed later, because an error here would print the value, which may be a secret.
      .option("--header <header>", 'send "Name: value" to the URLs given (repeatable)', repeated)
      .addHelpText("after", `\nExample${lines.length > 1 ? "s" : ""}:\n${lines.join("\n")}`)
  );
}

export const repeated = (text: string, earlier: string[] | undefined): string[] => [...(earlier ?? []), text];

export const filterOption = () =>
  new Option("--filter <words>", 'only tensors that match, such as "layer 3 query", "int8" or "384x384"');

export const ignoreOption = () =>
  new Option("--ignore <words>", "leave out the tensors of either model that match (repeatable)").argParser(repeated);

export function numberParser(expected: string, isValid: (value: number) => boolean): (text: string) => number {
  return (text) => {
    const value = text.trim() === "" ? NaN : Number(text);
    if (Number.isNaN(value) || !isValid(value)) throw new InvalidArgumentError(`It must be ${expected}.`);
    return value;
  };
}

export const parseCount = numberParser("a whole number", (value) => Number.isInteger(value) && value >= 0);

/** MB is 1000², as in what the command prints, and MiB is 1024². */
export function parseSize(text: string): number {
  const [, amount, prefix = "", binary] = /^(\d+\.?\d*|\.\d+) ?(?:([kmgt])(i)?)?b?$/i.exec(text) ?? [];
  if (!amount) throw new InvalidArgumentError("It must be a size, such as 25MB, 1.5GiB or a number of bytes.");
  const power = prefix ? "kmgt".indexOf(prefix.toLowerCase()) + 1 : 0;
  return Math.round(Number(amount) * (binary ? 1024 : 1000) ** power);
}
