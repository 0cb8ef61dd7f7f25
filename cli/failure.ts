// Errors as the command words them: one or two lines, with its own flags in place of the library's options.
import { TensorError, type Diagnostic, type ErrorCode, type Problem } from "onnx-tensors";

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

const HINTS_BY_CODE: Partial<Record<string, string>> = {
  INVALID_QUANTIZATION: STORED_HINT,
  INTERNAL: "This is a fault of onnx-tensors, not of the file.",
} satisfies Partial<Record<ErrorCode, string>>;

/** In place of the library's hints about its options. The command has nothing to offer for the others. */
const HINTS_BY_OPTION: Partial<Record<string, string>> = {
  headers: 'If it is private, pass --header "Authorization: Bearer …", or set HF_TOKEN for huggingface.co.',
  externalData: "Put the file itself in the model's folder.",
};

const FLAGS: Partial<Record<string, string>> = { externalData: "--external-data", location: "--location" };

type Finding = Problem | Diagnostic;

/** What is wrong, and what someone who has no code to change can do about it. */
function partsOf({ code, message, hint, option }: Finding): { cause: string; hint?: string } {
  const cause = hint ? message.slice(0, -hint.length - 1) : message;
  if (!option) return { cause, hint: HINTS_BY_CODE[code] ?? hint };
  if (code === "INVALID_ARGUMENT") return { cause: cause.replace(option, FLAGS[option] ?? option), hint };
  return { cause, hint: HINTS_BY_OPTION[option] };
}

/** On one line. */
export function describe(problem: Finding): string {
  const { cause, hint } = partsOf(problem);
  return hint ? `${cause} ${hint}` : cause;
}

function refusalOf(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  if (!(error instanceof TensorError)) return new Refusal(error instanceof Error ? error.message : String(error));
  const { cause, hint } = partsOf(error);
  return new Refusal(cause, hint, error);
}

/** Says which file an error is about. */
export function refusalAbout(file: string, error: unknown): Refusal {
  const { message, hint } = refusalOf(error);
  return new Refusal(message.includes(file) ? message : `${file}: ${message}`, hint, error);
}

export function explain(error: unknown): string[] {
  const { message, hint } = refusalOf(error);
  return [`error: ${message}`, ...(hint ? [hint] : [])];
}
