// Files that appear whole or not at all, and never in the place of an input.
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { pipeline } from "node:stream/promises";
import { getSystemErrorMap } from "node:util";
import { Refusal } from "./failure";
import { sidePlace, type Input } from "./input";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

interface OutputFile {
  readonly path: string;
  /** Called when the file's turn has come. */
  readonly content: () => AsyncIterable<Uint8Array | string>;
}

/** The same for every path that leads to one file, through links too. */
export function identity(file: string): string {
  try {
    const { dev, ino } = fs.statSync(file, { bigint: true });
    return `${dev} ${ino}`;
  } catch {
    // A side file that is missing is not to be made up either.
    return path.resolve(file);
  }
}

export async function refuseInputs(files: readonly string[], input: Input): Promise<void> {
  const sideFiles = await input.model.sideFiles();
  const places = [input.place, ...sideFiles.map(({ location }) => sidePlace(input, location))];
  const taken = new Set(places.flatMap((place) => (place instanceof URL ? [] : [identity(place)])));
  for (const file of files) {
    if (taken.has(identity(file))) throw new Refusal(`${file} is a file of the model. Give -o another name.`);
    if (fs.existsSync(file) && !fs.statSync(file).isFile())
      throw new Refusal(`${file} exists, and is not a regular file.`);
  }
}

/** Node's message would name the temporary file. */
function blame(file: string, error: unknown): never {
  const { errno = 0 } = Object(error) as NodeJS.ErrnoException;
  const [, reason] = getSystemErrorMap().get(errno) ?? [];
  throw reason ? new Refusal(`Cannot write ${file}: ${reason}.`) : error;
}

/** With the permissions of the first of `models` that exists, so that a private file stays private. */
function create(file: string, models: readonly string[]): number {
  const model = models.find((each) => fs.existsSync(each));
  const mode = model === undefined ? undefined : fs.statSync(model).mode & 0o777;
  const descriptor = fs.openSync(file, "wx", mode);
  // The umask may have taken some away.
  if (mode !== undefined) fs.fchmodSync(descriptor, mode);
  return descriptor;
}

/** Writes each under a temporary name, and renames them when all are complete, the first one last. */
export async function writeFiles(
  files: readonly OutputFile[],
  input: Input,
  { createsFolders = false } = {},
): Promise<void> {
  const paths = files.map((file) => file.path);
  await refuseInputs(paths, input);
  const drafts = files.map((file) => ({
    ...file,
    temporary: path.join(path.dirname(file.path), `.${randomUUID()}.partial`),
  }));
  const discard = (): void => drafts.forEach(({ temporary }) => fs.existsSync(temporary) && fs.rmSync(temporary));
  function interrupt(signal: NodeJS.Signals): void {
    discard();
    // This listener is gone by now, so the signal ends the process as the shell expects.
    process.kill(process.pid, signal);
  }
  for (const signal of SIGNALS) process.once(signal, interrupt);
  process.once("exit", discard);
  for (const { path: file, content, temporary } of drafts) {
    try {
      if (createsFolders) fs.mkdirSync(path.dirname(file), { recursive: true });
      const fd = create(temporary, [file, ...paths]);
      await pipeline(content(), fs.createWriteStream(temporary, { fd }));
    } catch (error) {
      blame(file, error);
    }
  }
  for (const { path: file, temporary } of drafts.reverse()) fs.renameSync(temporary, file);
  for (const signal of SIGNALS) process.off(signal, interrupt);
}
