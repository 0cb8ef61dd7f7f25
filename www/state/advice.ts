// Puts a failure in words for someone at a page. A hint about one of the package's options is for programmers.
import type { ErrorCode } from "onnx-tensors";
import { formatCount } from "../../report/format";
import type { Failure } from "../protocol";

interface Advice {
  cause: string;
  remedy?: string;
}

export const WHAT_OPENS = "The viewer opens .onnx, .safetensors, .gguf, .npy, .npz and .pb files.";
const EXPORT_AGAIN =
  "The file holds something invalid. Export the model again, or report it to the tool that wrote it.";
const COPY_AGAIN = "Download or copy the file again, and compare its size with the original's.";

const REMEDIES: Partial<Record<string, string>> = {
  MALFORMED: "The file is damaged or is not a model. Download or export it again.",
  WRONG_FORMAT: WHAT_OPENS,
  INVALID_DTYPE: EXPORT_AGAIN,
  INVALID_SHAPE: EXPORT_AGAIN,
  SIZE_MISMATCH: EXPORT_AGAIN,
  INVALID_DATA: EXPORT_AGAIN,
  INVALID_SPARSE: EXPORT_AGAIN,
  INVALID_QUANTIZATION: "The stored values can still be shown.",
  TOO_LARGE: "For a tensor, zoom in and work on the visible slice.",
  INTERNAL: "This is a fault of the viewer, not of the model. Reload the page, and please report it.",
  RUNTIME: "The model cannot run on this backend, or not on these samples.",
  NO_ROOM: "Free some disk space, leave private browsing, or save less at a time.",
  NO_RUNTIME: 'Run "npm install onnxruntime-web" in your project, and start "onnx-tensors view" there again.',
  UNEXPECTED: "Check what you entered, or reload the page and try again.",
} satisfies Partial<Record<ErrorCode | "NO_ROOM" | "NO_RUNTIME" | "UNEXPECTED", string>>;

export const wantsToken = ({ status }: Failure) => status === 401 || status === 403;

/** Whether the same call could succeed another time. */
export const mayPass = ({ code }: Failure) => ["IO", "EXTERNAL_DATA", "INTERNAL", "UNEXPECTED"].includes(code);

/** Whether a side file did not come, or could not be told from another. */
export const isAbsent = ({ option }: Failure) => option === "externalData";

const TRY_OR_DOWNLOAD = "Try again, or download the file and drop it here.";

function serverAdvice(failure: Failure): Advice {
  const { status, hint, location } = failure;
  if (status === 0) {
    // A browser does not tell a page which of these it was. Only another origin's failure has a hint.
    const cors = hint ? ", or it does not let other sites read its files (CORS)" : "";
    return { cause: `The server does not answer: it is down, the address is wrong${cors}.`, remedy: TRY_OR_DOWNLOAD };
  }
  if (wantsToken(failure)) {
    return {
      cause: `The server refuses access (HTTP ${status}).`,
      remedy: "The model is private or gated, or the address is wrong. A gated model's terms must be accepted first.",
    };
  }
  if (status === 429) return { cause: "The server limits how often it may be asked (HTTP 429).", remedy: hint };
  if (status !== 404 && status !== 410)
    return { cause: `The server failed (HTTP ${status}).`, remedy: "Try again in a while." };
  return {
    cause: `The server has no file of that name (HTTP ${status}).`,
    remedy: location ? "It must lie beside the model, under exactly this name." : "Check the address.",
  };
}

export function adviceOn(failure: Failure): Advice {
  const { code, message, hint, option, status, expected = 0, found = 0 } = failure;
  const sizes = `It has ${formatCount(found)} bytes, but needs at least ${formatCount(expected)}.`;
  if (status !== undefined) return serverAdvice(failure);
  if (option === "stallMs") return { cause: "The server has stopped sending.", remedy: TRY_OR_DOWNLOAD };
  if (isAbsent(failure)) return { cause: message, remedy: "Drop it, or the model's whole folder, on this page." };
  if (code === "TRUNCATED")
    return { cause: `The file is cut off. ${found < expected ? sizes : message}`, remedy: COPY_AGAIN };
  if (code === "EXTERNAL_DATA" && found < expected)
    return { cause: `It is cut off, or belongs to another model. ${sizes}`, remedy: COPY_AGAIN };
  return { cause: message, remedy: (option === undefined && hint) || REMEDIES[code] };
}
