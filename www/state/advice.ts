// Puts a failure in words for someone at a page. The package's own advice is for programmers.
import type { ErrorCode } from "onnx-tensors";
import type { Failure } from "../protocol";

export interface Advice {
  cause: string;
  remedy?: string;
}

const EXPORT_AGAIN =
  "The file holds something invalid. Export the model again, or report it to the tool that wrote it.";
const COPY_AGAIN = "Download or copy the file again, and compare its size with the original's.";

const REMEDIES: Partial<Record<string, string>> = {
  MALFORMED: "The file is damaged or is not a model. Download or export it again.",
  TRUNCATED: COPY_AGAIN,
  WRONG_FORMAT: "The viewer opens ONNX models (.onnx), checkpoints (.safetensors) and single tensors (.pb).",
  INVALID_DTYPE: EXPORT_AGAIN,
  INVALID_SHAPE: EXPORT_AGAIN,
  SIZE_MISMATCH: EXPORT_AGAIN,
  INVALID_DATA: EXPORT_AGAIN,
  INVALID_SPARSE: EXPORT_AGAIN,
  INVALID_QUANTIZATION: "The stored values can still be shown.",
  TOO_LARGE: "For a tensor, zoom in and work on the visible slice.",
  INTERNAL: "This is a fault of the viewer, not of the model. Reload the page, and please report it.",
  NO_ROOM: "Free some disk space, leave private browsing, or save less at a time.",
  UNEXPECTED: "Check what you entered, or reload the page and try again.",
} satisfies Partial<Record<ErrorCode | "NO_ROOM" | "UNEXPECTED", string>>;

const withoutCodeAdvice = (message: string) => message.replace(/ [A-Z][^.]*\b(externalData|chunks)\b[^.]*\.$/, "");

const isAboutFile = ({ code }: Failure) => code === "IO" || code === "EXTERNAL_DATA";

/** The package has no field that tells these apart, so they go by its wording. */
const WORDING = {
  pointer: /\bGit LFS pointer\b/,
  refused: /\bHTTP (\d{3})\b/,
  unanswered: /\bNo answer\b/,
  absent: /\bIt is missing\b/,
  short: / Get the whole file\./,
  ambiguous: /\bshare its name\b/,
};

/** Why a file cannot be used, where its code does not say. */
export function reasonOf(failure: Failure) {
  const reasons = Object.keys(WORDING) as (keyof typeof WORDING)[];
  const reason = reasons.find((name) => WORDING[name].test(failure.message));
  return isAboutFile(failure) || (failure.code === "WRONG_FORMAT" && reason === "pointer") ? reason : undefined;
}

const statusOf = (failure: Failure) => Number(isAboutFile(failure) && WORDING.refused.exec(failure.message)?.[1]);

export const wantsToken = (failure: Failure) => [401, 403].includes(statusOf(failure));

function serverAdvice(failure: Failure, status: number): Advice {
  if (wantsToken(failure)) {
    return {
      cause: `The server refuses access (HTTP ${status}).`,
      remedy: "The model is private or gated, or the address is wrong. A gated model's terms must be accepted first.",
    };
  }
  if (status !== 404 && status !== 410)
    return { cause: `The server failed (HTTP ${status}).`, remedy: "Try again in a while." };
  return {
    cause: `The server has no file of that name (HTTP ${status}).`,
    remedy: failure.location ? "It must lie beside the model, under exactly this name." : "Check the address.",
  };
}

export function adviceOn(failure: Failure): Advice {
  const { code, message } = failure;
  switch (reasonOf(failure)) {
    case "pointer":
      return {
        cause: "It is a Git LFS pointer, not the file that it stands for.",
        remedy: "Run git lfs pull in its repository, or download the real file.",
      };
    case "refused":
      return serverAdvice(failure, statusOf(failure));
    case "unanswered": {
      // A browser does not tell a page which of these it was.
      const cors = message.includes("CORS") ? ", or it does not let other sites read its files (CORS)" : "";
      return {
        cause: `The server does not answer: it is down, the address is wrong${cors}.`,
        remedy: "Try again, or download the file and drop it here.",
      };
    }
    case "absent":
      return { cause: "It did not come with the model.", remedy: "Drop it, or its folder, on this page." };
    case "short":
      return {
        cause: `It is cut off, or belongs to another model. ${message.replace(WORDING.short, "")}`,
        remedy: COPY_AGAIN,
      };
    case "ambiguous":
      return { cause: "Several files have its name.", remedy: "Drop the model's whole folder on this page." };
    default:
      return {
        cause: isAboutFile(failure) || code === "TOO_LARGE" ? withoutCodeAdvice(message) : message,
        remedy: REMEDIES[code],
      };
  }
}
