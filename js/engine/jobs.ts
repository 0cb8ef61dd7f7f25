// Has the core serve a request: at once over bytes in memory, or step by step, fetching what each step reads.
import { TensorError } from "../base/errors.js";
import type { Call, Task } from "../base/task.js";
import type { OpenFile } from "../io/file.js";
import { inflate } from "../io/inflate.js";
import type { ModelFiles } from "../io/model-files.js";
import { isOutage, type Range, Reads } from "../io/scheduler.js";
import { abandon, acquire, dropIfLarge, type Engine } from "./engine.js";
import { arrayOf } from "./files.js";
import { type Answer, type File, readReply, type Request, type Wait, writeAnswer } from "./generated.js";
import { Host, recordOf } from "./host.js";
import type { Reader } from "./read.js";
import { encode } from "./write.js";

const READY: Answer = { kind: "ready" };

/** Of the calls whose jobs read ahead for each other. */
const sharedReads = new WeakMap<Call, Reads>();

export function fileRecord(id: OpenFile): File {
  return { id, size: id.size, isPage: id.isPage ?? false };
}

/** `action` must do nothing but call the core. */
function enter(engine: Engine, files: Host, action: () => void): Reader {
  try {
    action();
    return { bytes: files.reply, files, at: 0 };
  } catch (thrown) {
    throw abandon(engine, thrown);
  }
}

function start(engine: Engine, request: Request<unknown>, host: Host, canWait: boolean): Reader {
  const bytes = encode(host, request[0]);
  return enter(engine, host, () => engine.core.start(host, bytes, canWait));
}

export function call<T>(request: Request<T>): T {
  const engine = acquire();
  const from = start(engine, request, new Host(), false);
  dropIfLarge(engine);
  const reply = readReply(from);
  if (reply.kind === "failed") throw new TensorError(reply.value);
  return request[1](from);
}

/** Gets a job what it waits for. */
class Fetcher {
  readonly #reads: Reads;
  readonly #rejected = new Map<ModelFiles, Set<string>>();
  /** The last failure that the core was told of, whose cause it cannot carry. */
  failure: TensorError | undefined;

  constructor(
    private readonly models: readonly ModelFiles[],
    private readonly host: Host,
    private readonly task: Task,
  ) {
    this.#reads = sharedReads.get(task.call) ?? new Reads(task);
  }

  async answer(wait: Wait): Promise<Answer> {
    const { host, task } = this;
    if ("done" in wait) task.report(wait.done);
    try {
      if (wait.kind === "fetch") {
        if (wait.expected.length > 0) this.#reads.expect(wait.expected as Range[]);
        const isFetched = ({ file }: { file: unknown }): boolean =>
          !(file instanceof Uint8Array || (file as OpenFile).view);
        const ranges = wait.ranges.filter(isFetched) as Range[];
        this.#reads.probe(wait.guesses as Range[]);
        host.fetched = ranges.length > 0 ? await this.#reads.fetch(ranges) : undefined;
      } else if (wait.kind === "copy") {
        const { file, start, end } = wait.range as Range;
        await this.#reads.readInto(
          file,
          start,
          arrayOf(wait.to.file).subarray(wait.to.offset, wait.to.offset + end - start),
        );
      } else if (wait.kind === "inflate") {
        await inflate(arrayOf(wait.gzip), arrayOf(wait.to), wait.isWhole, task);
      } else {
        const model = this.models.find(({ main }) => main === wait.model) as ModelFiles;
        if (wait.kind === "open")
          return { kind: "opened", value: fileRecord(await model.sideFile(wait.location, task)) };
        this.#rejected.set(model, (this.#rejected.get(model) ?? new Set<string>()).add(wait.location));
      }
      return READY;
    } catch (error) {
      task.check();
      if (isOutage(error)) throw error;
      return { kind: "failed", value: recordOf(TensorError.factsOf((this.failure = error as TensorError))) };
    }
  }

  end(): void {
    this.host.fetched = undefined;
    if (!sharedReads.has(this.task.call)) this.#reads.end();
    for (const [model, locations] of this.#rejected) for (const location of locations) model.sideFiles.reject(location);
  }
}

/** Lets the jobs of a call share their reads, until the function that it returns is called. */
export function shareReads(task: Task): () => void {
  const reads = new Reads(task);
  sharedReads.set(task.call, reads);
  return () => reads.end();
}

/** `models` are those whose files the request names. It reports all progress but the end. */
export async function run<T>(
  request: Request<T>,
  models: readonly ModelFiles[],
  task: Task,
  host = new Host(),
): Promise<T> {
  const fetcher = new Fetcher(models, host, task);
  let waiting: { engine: Engine; job: number } | undefined;
  try {
    for (let answer = READY; ;) {
      for (let turn; (turn = task.pause());) await turn;
      for (const model of models) model.checkOpen();
      // If another call has trapped the instance meanwhile, the job starts again on a new one.
      const resumed = waiting?.engine.isTrapped ? undefined : waiting;
      const engine = resumed?.engine ?? acquire();
      const bytes = resumed && encode(host, (to) => writeAnswer(to, answer));
      const from = bytes
        ? enter(engine, host, () => engine.core.resume(resumed.job, bytes))
        : start(engine, request, host, true);
      const reply = readReply(from);
      if (reply.kind === "waiting") {
        waiting = { engine, job: reply.job };
        answer = await fetcher.answer(reply.wait);
        continue;
      }
      waiting = undefined;
      dropIfLarge(engine);
      if (reply.kind === "done") return request[1](from);
      const { failure } = fetcher;
      throw new TensorError({
        ...reply.value,
        cause: failure && reply.value.message.endsWith(failure.detail) ? failure.cause : undefined,
      });
    }
  } finally {
    fetcher.end();
    if (waiting && !waiting.engine.isTrapped) {
      waiting.engine.core.cancel(waiting.job);
      dropIfLarge(waiting.engine);
    }
  }
}
