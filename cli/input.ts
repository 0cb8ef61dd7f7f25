// A model that is named on the command line, and the files that it is made of.
import { randomUUID } from "node:crypto";
import fs from "node:fs/promises";
import os from "node:os";
import path from "node:path";
import { unescape as unescapePath } from "node:querystring";
import { fileURLToPath } from "node:url";
import { openModel, type ByteSource, type Model, type TaskOptions } from "onnx-tensors";
import { describe, Refusal, refusalAbout } from "./failure";
import { atEndpoint, networkOptions } from "./network";
import { withProgress } from "./progress";

/** Long enough that a round trip adds little to a download. */
const CHUNK_BYTES = 16 << 20;

/** An absolute path, or an http(s) URL. */
export type PathOrUrl = string | URL;

export interface Input {
  readonly model: Model;
  /** As it was given, but without the credentials and the query of a URL, which may be secrets. */
  readonly name: string;
  readonly place: PathOrUrl;
}

function placeOf(given: string): PathOrUrl {
  if (!/^(https?|file):/i.test(given)) return path.resolve(given);
  if (!URL.canParse(given)) throw new Refusal("The model's URL is not valid.");
  const url = new URL(given);
  if (url.username || url.password)
    throw new Refusal("A URL cannot hold a password.", 'Pass --header "Authorization: Basic …" instead.');
  return url.protocol === "file:" ? fileURLToPath(url) : atEndpoint(url);
}

export async function openInput(given: string, flags: { header?: string[] }): Promise<Input> {
  const place = placeOf(given);
  const name = place instanceof URL ? place.origin + place.pathname : given;
  const options = place instanceof URL ? await networkOptions(place, flags.header ?? []) : {};
  const model = await withProgress("Opening", (task) =>
    openModel(place instanceof URL ? place : given, { ...task, ...options }),
  ).catch((error: unknown) => Promise.reject(refusalAbout(name, error)));
  return { model, name, place };
}

/** A URL's need not be well encoded. */
export function fileNameOf(place: PathOrUrl): string {
  if (!(place instanceof URL)) return path.basename(place);
  return path.posix.basename(unescapePath(place.pathname)) || "model";
}

export const sidePlace = ({ place }: Input, location: string): PathOrUrl =>
  place instanceof URL
    ? new URL(location.split("/").map(encodeURIComponent).join("/"), place)
    : path.join(path.dirname(place), location);

export async function* chunksOf(
  file: ByteSource,
  start = 0,
  end = file.size,
  signal?: AbortSignal,
): AsyncGenerator<Uint8Array> {
  for (let at = start; at < end; at += CHUNK_BYTES) yield await file.read(at, Math.min(CHUNK_BYTES, end - at), signal);
}

/** Node complains of a handle that is collected while it is open. */
const openCopies = new Set<fs.FileHandle>();

/** The copy has no name, so it is gone however the command ends. */
async function temporaryCopy(file: ByteSource, task: TaskOptions): Promise<ByteSource> {
  const name = path.join(os.tmpdir(), `onnx-tensors-${randomUUID()}`);
  const copy = await fs.open(name, "wx+", 0o600);
  openCopies.add(copy);
  await fs.rm(name);
  let done = 0;
  for await (const chunk of chunksOf(file)) {
    await copy.appendFile(chunk);
    task.onProgress?.({ done: (done += chunk.length), total: file.size });
  }
  return {
    size: file.size,
    async read(position, length) {
      const { buffer, bytesRead } = await copy.read(Buffer.allocUnsafe(length), { position });
      return buffer.subarray(0, bytesRead);
    },
    close: () => copy.close(),
  };
}

/** For work that reads all of a model several times: a URL's files are fetched once, and then read from disk. */
export async function downloaded(input: Input): Promise<Input> {
  // Any other format is about to be refused.
  if (!(input.place instanceof URL) || input.model.metadata.format !== "onnx") return input;
  const download = (location?: string): Promise<ByteSource> =>
    withProgress("Downloading", async (task) => temporaryCopy(await input.model.openFile(location), task));
  const sideFiles = new Map<string, ByteSource>();
  for (const { location, problem } of await input.model.sideFiles()) {
    if (problem) throw new Refusal(describe(problem));
    sideFiles.set(location, await download(location));
  }
  const model = await openModel(await download(), { externalData: (location) => sideFiles.get(location) });
  return { ...input, model };
}

/** With those of its side files that can be used. */
export async function totalSize({ model }: Input): Promise<number> {
  let { size } = await model.openFile();
  for (const { location, problem } of await model.sideFiles())
    if (!problem) size += (await model.openFile(location)).size;
  return size;
}
