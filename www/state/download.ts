// Saves what the worker makes as a file.
import { refusal } from "../protocol";
import { formatBytes } from "../../report/format";
import { notice, type Notice } from "./notice";
import { runTask, type Work } from "./tasks";

const LONGEST_STEM = 120;
const KEEP_URL_MS = 60_000;

const underWay = new Set<Promise<unknown>>();

addEventListener("beforeunload", (event) => void (underWay.size > 0 && event.preventDefault()));

/** A model must stay open until then. */
export const exportsEnded = () => Promise.all(underWay);

/** A double click saves once. */
export const isRepeatClick = ({ detail }: MouseEvent) => detail > 1;

/** Leaves a name from a model no way to be a path, a hidden file, or text that reads backwards. */
function safe(text: string): string {
  return text.replace(/[^\p{L}\p{N}._-]+/gu, "_").replace(/^[._-]+|[._]+$/g, "");
}

/** `kind` says what of it the file holds, and survives where a long stem is cut. */
export function fileName(stem: string, kind: string, extension: string): string {
  const start = [...safe(stem)].slice(0, LONGEST_STEM).join("") || "tensor";
  return `${start}${kind}.${extension}`;
}

/** A browser that is out of room still gives a Blob, which fails only when it is read. */
async function held(blob: Blob): Promise<Blob> {
  const noRoom = () => Promise.reject(refusal(`The browser has no room to hold ${formatBytes(blob.size)}.`, "NO_ROOM"));
  await blob.slice(-1).arrayBuffer().catch(noRoom);
  return blob;
}

/** `make` may add a remark, which is shown once the file is saved. Gives the file, if it was. */
export async function download(name: string, make: Work<Blob | { blob: Blob; remark?: Notice }>) {
  if (notice.value?.isOfExport) notice.value = undefined;
  const exporting = runTask(`Exporting ${name}`, async (task) => {
    const made = await make(task);
    const { blob, remark } = made instanceof Blob ? { blob: made, remark: undefined } : made;
    return { file: new File([await held(blob)], name), url: URL.createObjectURL(blob), remark };
  });
  underWay.add(exporting);
  const { value, failure } = await exporting;
  underWay.delete(exporting);
  const said = failure ? { title: `Could not export ${name}`, failure } : value?.remark;
  if (said) notice.value = { ...said, isOfExport: true };
  if (!value) return undefined;
  Object.assign(document.createElement("a"), { href: value.url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(value.url), KEEP_URL_MS);
  return value.file;
}
