// A model that is named on the command line, and the files that it is made of.
import fs from "node:fs/promises";
import path from "node:path";
import { unescape as unescapePath } from "node:querystring";
import { fileURLToPath } from "node:url";
import { openModel, type Model } from "onnx-tensors";
import { Refusal, refusalOf } from "./failure";
import { withProgress } from "./progress";

const HUB_ORIGIN = "https://huggingface.co";
const MAX_REDIRECTS = 20;

/** An absolute path, or an http(s) URL. */
export type Place = string | URL;

export interface Input {
  readonly model: Model;
  /** As it was given, but without the credentials and the query of a URL, which may be secrets. */
  readonly name: string;
  readonly place: Place;
  /** For the origin of `place` alone. */
  readonly headers: readonly [name: string, value: string][];
}

function placeOf(given: string): Place {
  if (!/^(https?|file):/i.test(given)) return path.resolve(given);
  if (!URL.canParse(given)) throw new Refusal("The model's URL is not valid.");
  const url = new URL(given);
  if (url.username || url.password)
    throw new Refusal("A URL cannot hold a password.", 'Pass --header "Authorization: Basic …" instead.');
  return url.protocol === "file:" ? fileURLToPath(url) : url;
}

function headersFor(place: Place, flags: readonly string[]): Input["headers"] {
  const headers = flags.map((flag): [string, string] => {
    const [, name, value = ""] = /^([\w!#$%&'*+.^`|~-]+):([\t\x20-\x7e\xa0-\xff]*)$/.exec(flag) ?? [];
    if (!name) throw new Refusal('--header must have the form "Name: value".');
    return [name.toLowerCase(), value.trim()];
  });
  const token = process.env.HF_TOKEN?.trim();
  const isHub = place instanceof URL && place.origin === HUB_ORIGIN;
  if (token && isHub && !headers.some(([name]) => name === "authorization"))
    headers.push(["authorization", `Bearer ${token}`]);
  return headers;
}

export async function openInput(given: string, flags: { header?: string[] }): Promise<Input> {
  const place = placeOf(given);
  const name = place instanceof URL ? place.origin + place.pathname : given;
  const headers = headersFor(place, flags.header ?? []);
  const options = place instanceof URL ? { headers: [...headers] } : {};
  const model = await withProgress("Opening", (task) =>
    openModel(place instanceof URL ? place : given, { ...task, ...options }),
  ).catch((error: unknown) => {
    const { message, hint } = refusalOf(error);
    throw new Refusal(message.includes(name) ? message : `${name}: ${message}`, hint, error);
  });
  return { model, name, place, headers };
}

/** A URL's need not be well encoded. */
export function fileNameOf(place: Place): string {
  if (!(place instanceof URL)) return path.basename(place);
  return path.posix.basename(unescapePath(place.pathname)) || "model";
}

export const sidePlace = ({ place }: Input, location: string): Place =>
  place instanceof URL
    ? new URL(location.split("/").map(encodeURIComponent).join("/"), place)
    : path.join(path.dirname(place), location);

/** `fetch` would carry the input's headers along a redirect to another origin, so this follows them itself. */
export async function request(input: Input, url: URL, range?: string, signal?: AbortSignal): Promise<Response> {
  for (let [next, hops] = [url, 0]; hops < MAX_REDIRECTS; hops++) {
    const headers = new Headers(next.origin === url.origin ? [...input.headers] : []);
    headers.set("accept-encoding", "identity");
    if (range) headers.set("range", range);
    const response = await fetch(next, { headers, signal, redirect: "manual" });
    const location = response.status >= 300 && response.status < 400 && response.headers.get("location");
    if (!location) return response;
    await response.body?.cancel();
    next = new URL(location, next);
  }
  throw new Refusal(`${input.name} redirects more than ${MAX_REDIRECTS} times.`);
}

async function sizeOf(input: Input, place: Place): Promise<number> {
  if (!(place instanceof URL)) return (await fs.stat(place)).size;
  const { status, headers, body } = await request(input, place, "bytes=0-0");
  await body?.cancel();
  const stated = status === 200 ? headers.get("content-length") : headers.get("content-range")?.split("/")[1];
  if (stated && /^\d+$/.test(stated)) return Number(stated);
  throw new Refusal(`${place.origin + place.pathname} does not state its size.`);
}

/** With those of its side files that can be used. */
export async function totalSize(input: Input): Promise<number> {
  let size = await sizeOf(input, input.place);
  for (const { location, problem } of await input.model.sideFiles())
    if (!problem) size += await sizeOf(input, sidePlace(input, location));
  return size;
}
