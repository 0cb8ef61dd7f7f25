import { refuse } from "../base/arguments.js";
import { type Bytes, isBytes, viewOf } from "../base/bytes.js";
import { openBlob } from "./blob.js";
import { type ByteSource, openCustom } from "./custom.js";
import { hasDisk, openPath } from "./disk.js";
import { type OnDownload, type OpenFile, withoutSecrets } from "./file.js";
import type { Network } from "./http-client.js";
import { openUrl } from "./http.js";
import { openBytes } from "./memory.js";

export type { ByteSource };

/** A string is a URL, except that in Node one that is not http(s) or file: is a path. */
export type Source = Bytes | Blob | URL | string | ByteSource;

function parseUrl(text: string, argument: string): URL {
  try {
    return new URL(text, globalThis.document?.baseURI ?? globalThis.location?.href);
  } catch {
    refuse(argument, "a valid URL", withoutSecrets(text));
  }
}

/** @internal The address that a source names, unless it is a path or no address at all. */
export function urlOf(source: unknown, argument: string): URL | undefined {
  if (typeof source === "string")
    return !hasDisk() || /^(https?|file):/i.test(source) ? parseUrl(source, argument) : undefined;
  const { href, protocol } = Object(source) as Partial<URL>;
  return typeof href === "string" && protocol !== undefined ? parseUrl(href, argument) : undefined;
}

/** @internal The name of a source's file, without its folder. Empty if it has none. */
export function fileNameOf(source: Source): string {
  const url = urlOf(source, "source");
  // Unlike decodeURIComponent, URLSearchParams does not throw on a stray "%".
  const path = url && new URLSearchParams(`path=${url.pathname.replace(/[&+]/g, encodeURIComponent)}`).get("path");
  const name: unknown = path ?? (typeof source === "string" ? source : (source as Partial<File>).name);
  return typeof name === "string" ? name.replace(/.*[\\/]/s, "") : "";
}

/** @internal */
export async function openSource(
  source: Source,
  argument: string,
  network: Network,
  signal?: AbortSignal,
  onDownload?: OnDownload,
): Promise<OpenFile> {
  if (isBytes(source)) return openBytes(viewOf(source, argument));
  const url = urlOf(source, argument);
  if (url) return url.protocol === "file:" ? openPath(url) : openUrl(url, network, signal, onDownload);
  if (typeof source === "string") return openPath(source);
  const { slice, read } = Object(source) as Partial<Blob & ByteSource>;
  if (typeof read === "function") return openCustom(source as ByteSource, network.stallMs);
  if (typeof slice === "function" && "size" in source) return openBlob(source as Blob);
  refuse(argument, "bytes, a Blob, a URL, a path or a ByteSource", source);
}
