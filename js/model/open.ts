import { optionsOf } from "../base/arguments.js";
import { call, ready } from "../engine/engine.js";
import { regionOf, run } from "../engine/jobs.js";
import type { Catalog } from "../engine/records.js";
import { abortable, Task } from "../base/task.js";
import { closeUnopened, ModelFiles, type OpenOptions } from "../io/model-files.js";
import type { Source } from "../io/source.js";
import { Store } from "./store.js";

const normalize = (key: string): string | undefined => call((core) => core.normalizeLocation(key));

export async function openStore(source: Source, given?: OpenOptions): Promise<Store> {
  let task: Task;
  try {
    task = Task.start(given, 0);
    await ready();
  } catch (error) {
    await closeUnopened(source);
    throw error;
  }
  const files = await ModelFiles.open(source, optionsOf(given), normalize, task);
  try {
    const { size } = files.main;
    const catalog = await run((core) => core.startOpen(size), new Map([[0, regionOf(files.main, 0, size)]]), [], task);
    await task.pause();
    return new Store(catalog as Catalog, files);
  } catch (error) {
    await abortable(files.close(), task.signal).catch(() => undefined);
    throw error;
  }
}
