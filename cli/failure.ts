// Errors as the command words them: one or two lines, with its own flags in place of the library's options.
import { TensorError, type ErrorCode } from "onnx-tensors";

export const CHECK_FAILED = 1;
/** Wrong usage, or input that cannot be read. */
export const REFUSED = 2;

/** An error of the command's own. The hint is its second line. */
export class Refusal extends Error {
  constructor(
    message: string,
    readonly hint?: string,
    cause?: unknown,
  ) {
    super(message, { cause });
  }
}

export const STORED_HINT = "--stored gives the codes as they are stored.";

const HINTS: Partial<Record<ErrorCode, string>> = {
  INVALID_QUANTIZATION: STORED_HINT,
  INTERNAL: "This is a fault of onnx-tensors, not of the file.",
};

const REWORDINGS: [library: RegExp, command: string][] = [
  [/pass an Authorization header/, 'pass --header "Authorization: Bearer …", or set HF_TOKEN for huggingface.co'],
  [/, or pass it in externalData/, ""],
  [/^externalData:/, "--external-data:"],
  [/^location:/, "--location:"],
  [/ Take (it in parts, with slice or chunks|a slice)\./, ""],
  [/: E[A-Z]+: ([a-z ]+), [a-z]+ '.*'\./s, ": $1."],
];

/** A message of the library, for someone who has no code to change. */
export const reworded = (message: string): string =>
  REWORDINGS.reduce((text, [library, command]) => text.replace(library, command), message);

export const messageOf = (error: unknown): string => reworded(error instanceof Error ? error.message : String(error));

export function explain(error: unknown): string[] {
  const hint = error instanceof Refusal ? error.hint : error instanceof TensorError ? HINTS[error.code] : undefined;
  return [`error: ${messageOf(error)}`, ...(hint ? [hint] : [])];
}
