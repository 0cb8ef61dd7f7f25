// Files that appear whole or not at all, and never in the place of an input.
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { pipeline } from "node:stream/promises";
import { getSystemErrorMap } from "node:util";
import { sideLocations } from "../report/tensor-facts";
import { Refusal } from "./failure";
import { sidePlace, type Input } from "./input";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

export interface OutputFile {
  readonly path: string;
  /** Called when the file's turn has come. */
  readonly content: () => AsyncIterable<Uint8Array | string>;
}

/** The same for every path that leads to one file, through links too. */
function identity(file: string): string {
  try {
    const { dev, ino } = fs.statSync(file, { bigint: true });
    return `${dev} ${ino}`;
  } catch {
    // A side file that is missing is not to be made up either.
    return path.resolve(file);
  }
}

function refuseInputs(files: readonly OutputFile[], input: Input): void {
  const places = [input.place, ...Array.from(sideLocations(input.model), (location) => sidePlace(input, location))];
  const taken = new Set(places.flatMap((place) => (place instanceof URL ? [] : [identity(place)])));
  for (const { path: file } of files) {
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

/** Writes each under a temporary name, and renames them when all are complete, the first one last. */
export async function writeFiles(files: readonly OutputFile[], input: Input): Promise<void> {
  refuseInputs(files, input);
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
      await pipeline(content(), fs.createWriteStream(temporary, { fd: fs.openSync(temporary, "wx") }));
    } catch (error) {
      blame(file, error);
    }
  }
  for (const { path: file, temporary } of drafts.reverse()) fs.renameSync(temporary, file);
  for (const signal of SIGNALS) process.off(signal, interrupt);
}
