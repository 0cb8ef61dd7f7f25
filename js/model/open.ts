import { optional, optionsOf } from "../base/arguments.js";
import { ready } from "../engine/engine.js";
import { regionOf, run } from "../engine/jobs.js";
import type { Catalog } from "../engine/records.js";
import { abortable, Task } from "../base/task.js";
import { fail } from "../base/errors.js";
import type { Network } from "../io/http-client.js";
import { SideFiles } from "../io/side-files.js";
import { type ByteSource, openSource, type Source, urlOf } from "../io/source.js";
import type { OpenOptions } from "./model.js";
import { Store } from "./store.js";

/** The share of opening that a whole download takes, where a server ignores ranges. */
const DOWNLOAD_SHARE = 0.95;

function networkOf(source: Source, { fetch, headers, externalData }: OpenOptions): Network {
  const url = urlOf(source, "source");
  const origin = url?.host ? url.origin : headers && SideFiles.firstOrigin(externalData);
  optional("fetch", fetch, "function");
  try {
    return { fetch, headers: headers === undefined ? [] : [...new Headers(headers)], origin };
  } catch {
    // The reason is left out: it would quote the header, which may be a secret.
    fail("INVALID_ARGUMENT", "headers must be valid HTTP header names and values.");
  }
}

async function open(source: Source, given?: OpenOptions): Promise<Store> {
  const options = optionsOf(given);
  let task = Task.start(options, 0);
  const [whole, network] = [task, networkOf(source, options)];
  const folder = (Object(source) as Partial<File>).webkitRelativePath?.replace(/[^/]*$/, "") ?? "";
  const sideFiles = new SideFiles(network, folder, options.externalData);
  const onDownload = (done: number, total: number): void => {
    if (total < done) return whole.check();
    whole.total = total;
    whole.report((DOWNLOAD_SHARE * done) / total);
    task = whole.part(DOWNLOAD_SHARE, 1);
  };
  await ready();
  const file = await abortable(openSource(source, "source", network, task.signal, onDownload), task.signal);
  task.total = file.size;
  const inputs = new Map([[0, regionOf(file, 0, file.size)]]);
  const catalog = await run((core) => core.startOpen(file.size), inputs, [], task);
  await task.pause();
  return new Store(catalog as Catalog, file, sideFiles);
}

export async function openStore(source: Source, options?: OpenOptions): Promise<Store> {
  try {
    return await open(source, options);
  } catch (error) {
    // Only a caller's own source holds anything open. Why opening failed matters more than why closing did.
    const own = Object(source) as Partial<ByteSource>;
    if (typeof own.read === "function") await (async () => own.close?.())().catch(() => undefined);
    throw error;
  }
}
