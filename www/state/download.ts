// Saves what the worker makes as a file.
import { notice } from "./notice";
import { runTask, type Work } from "./tasks";

const LONGEST_STEM = 120;
const KEEP_URL_MS = 60_000;

/** Leaves a name from a model no way to be a path, a hidden file, or text that reads backwards. */
function fileName(stem: string, extension: string): string {
  const safe = stem.replace(/[^\p{L}\p{N}._-]+/gu, "_").replace(/^[._-]+|[._]+$/g, "");
  return `${[...safe].slice(0, LONGEST_STEM).join("") || "tensor"}.${extension}`;
}

export const withoutExtension = (name: string) => name.replace(/\.(onnx|pb)$/i, "");

export async function download(stem: string, extension: "npy" | "npz" | "csv", make: Work<Blob>) {
  const name = fileName(stem, extension);
  const { value: blob, failure } = await runTask(`Exporting ${name}`, make);
  if (failure) notice.value = { title: `Could not export ${name}`, failure };
  if (!blob) return;
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), KEEP_URL_MS);
}
