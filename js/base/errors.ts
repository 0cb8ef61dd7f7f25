/** What went wrong, in a form that programs can rely on. `docs/errors.md` explains each. */
export type ErrorCode =
  | "MALFORMED"
  | "TRUNCATED"
  | "WRONG_FORMAT"
  | "UNSUPPORTED"
  | "INVALID_DTYPE"
  | "INVALID_SHAPE"
  | "SIZE_MISMATCH"
  | "INVALID_DATA"
  | "INVALID_SPARSE"
  | "INVALID_QUANTIZATION"
  | "EXTERNAL_DATA"
  | "NOT_FOUND"
  | "INVALID_ARGUMENT"
  | "TOO_LARGE"
  | "IO"
  | "RUNTIME"
  | "INTERNAL";

/** What is known of an error besides its text. Each is there only where it applies. */
export interface ErrorFacts {
  /** Where in the file the fault lies, or where the faulty tensor starts. */
  readonly byteOffset?: number;
  /** For a wrong size or count: what it had to be. */
  readonly expected?: number;
  /** For a wrong size or count: what it was. */
  readonly found?: number;
  /** The side file concerned, as `externalData` is asked for it. */
  readonly location?: string;
  /** What to do about it. `message` ends with this, and `detail` is without it. */
  readonly hint?: string;
  /** The option that is wrong, or that the hint is about, such as "externalData", "headers" or "slice". */
  readonly option?: string;
  /** The HTTP status with which a server refused, or 0 if it did not answer. */
  readonly status?: number;
}

/** A problem that a check reports instead of throwing. */
export interface Diagnostic extends ErrorFacts {
  readonly severity: "error" | "warning";
  /** An {@link ErrorCode}, or a warning's own: "NON_FINITE", "FLOAT16_OVERFLOW", "NARROW_INDICES" or "UNRESOLVED_QUANTIZATION". */
  readonly code: string;
  /** The name of the tensor or input. */
  readonly tensor: string;
  /** Where it is about one of `Model.tensors`. */
  readonly tensorId?: number;
  /** The row-major position of the first value concerned. */
  readonly index?: number;
  /** For NON_FINITE: whether the model means it, as it does the -infinity of a mask or a bound. */
  readonly intended?: boolean;
  /** A sentence that stands alone: the tensor, the offset and the side file, then `detail` and `hint`. */
  readonly message: string;
  /** What is wrong, without what the other fields say. */
  readonly detail: string;
}

/** An error as plain data. `message` and `detail` are as on a {@link TensorError}. */
export interface Problem extends ErrorFacts {
  readonly code: ErrorCode;
  readonly message: string;
  readonly detail: string;
}

/** @internal An error as plain data, which is how the core gives it. */
export interface Facts extends Nullable<ErrorFacts & { readonly tensor?: string }> {
  readonly code: ErrorCode;
  readonly message: string;
  readonly cause?: unknown;
}

/** @internal */
type Nullable<T> = { [Key in keyof T]: T[Key] | null };

const MAX_SHOWN_CHARACTERS = 200;

/** @internal */
export function quote(name: string): string {
  return `"${name.length > MAX_SHOWN_CHARACTERS ? `${name.slice(0, MAX_SHOWN_CHARACTERS)}…` : name}"`;
}

/** The message, with the tensor, the offset, the side file and the hint worked in. */
function describe({ message, tensor, byteOffset, location, hint }: Facts): string {
  if (hint) message += ` ${hint}`;
  const subject = tensor ? `Tensor ${quote(tensor)}` : "";
  if (typeof location === "string") message = `Side file ${quote(location)}: ${message}`;
  if (typeof byteOffset !== "number") return subject ? `${subject}: ${message}` : message;
  return `${subject ? `${subject} at` : "At"} byte ${byteOffset}: ${message}`;
}

/** @internal Those of the optional facts that are known. */
export function knownFacts({ byteOffset, expected, found, location, hint, option, status }: Facts): ErrorFacts {
  const facts = Object.entries({ byteOffset, expected, found, location, hint, option, status });
  return Object.fromEntries(facts.filter(([, fact]) => (fact ?? null) !== null));
}

/** @internal */
export function problemOf(facts: Facts, tensor = facts.tensor): Problem {
  return { code: facts.code, message: describe({ ...facts, tensor }), detail: facts.message, ...knownFacts(facts) };
}

/** Every failure, except that an aborted call rejects with its signal's reason. */
export class TensorError extends Error implements Problem {
  override readonly name: string = "TensorError";
  readonly code: ErrorCode;
  /** The message without the tensor, the offset, the side file and the hint, which have fields of their own. */
  readonly detail: string;
  /** The name of the tensor concerned. */
  readonly tensor?: string;
  /** Where in the file the fault lies, or where the faulty tensor starts. */
  readonly byteOffset?: number;
  /** For a wrong size or count: what it had to be. */
  readonly expected?: number;
  /** For a wrong size or count: what it was. */
  readonly found?: number;
  /** The side file concerned, as `externalData` is asked for it. */
  readonly location?: string;
  /** What to do about it. `message` ends with this. */
  readonly hint?: string;
  /** The option that is wrong, or that the hint is about. */
  readonly option?: string;
  /** The HTTP status with which a server refused, or 0 if it did not answer. */
  readonly status?: number;
  readonly #facts: Facts;

  /** @internal */
  constructor(facts: Facts) {
    super(describe(facts), facts.cause === undefined ? undefined : { cause: facts.cause });
    this.code = facts.code;
    this.detail = facts.message;
    this.tensor = facts.tensor ?? undefined;
    Object.assign(this, knownFacts(facts));
    this.#facts = facts;
  }

  /** @internal */
  static factsOf(error: TensorError): Facts {
    return error.#facts;
  }

  /** @internal Changes some facts of a `TensorError`. Anything else stays as it is. */
  static amend(error: unknown, change: (facts: Facts) => Partial<Facts>): unknown {
    return error instanceof TensorError ? new TensorError({ ...error.#facts, ...change(error.#facts) }) : error;
  }
}

/** @internal */
export function fail(code: ErrorCode, message: string, more?: Partial<Facts>): never {
  throw new TensorError({ ...more, code, message });
}

/** @internal Says which tensor an error is about, unless it says so already. */
export function inTensor(error: unknown, tensor: string): unknown {
  return TensorError.amend(error, (facts) => ({ tensor: facts.tensor ?? tensor }));
}

/** @internal */
export function reasonOf(error: unknown): string {
  const { message, cause } = Object(error) as Partial<Error>;
  return (message ?? String(error)) + (cause instanceof Error ? ` (${cause.message})` : "");
}
