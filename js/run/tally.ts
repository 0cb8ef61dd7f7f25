// Sums up how far one value is from another, sample by sample.
import type { Task } from "../base/task.js";
import { call, run } from "../engine/jobs.js";
import * as core from "./generated.js";
import type { Computed } from "./session.js";
import { STRINGS } from "./survey.js";
import type { Distance, UnmeasuredValue } from "./types.js";

export class Tally {
  /** Once it is set, there are no figures. */
  unmeasured: UnmeasuredValue | undefined;
  #sums: core.Tally | null = null;

  constructor(
    readonly name: string,
    private readonly holdsMask: boolean,
    private readonly hasLogits: boolean,
  ) {}

  giveUp(cause: UnmeasuredValue["cause"], reason: string): void {
    this.unmeasured ??= { name: this.name, cause, reason };
  }

  async add(reference: Computed, candidate: Computed, task: Task): Promise<void> {
    const [shape, other] = [reference.shape.join(", "), candidate.shape.join(", ")];
    if (reference.dtype === "string" || candidate.dtype === "string") this.giveUp("type", STRINGS);
    if (shape !== other) this.giveUp("shape", `Its shape is [${other}], but the reference's is [${shape}].`);
    if (this.unmeasured) return;
    const pair = { reference, candidate, holdsMask: this.holdsMask, hasLogits: this.hasLogits };
    this.#sums = await run(core.addToTally(this.#sums, pair), [], task.part(0, 0));
  }

  measured(): core.Measured | null {
    return this.unmeasured || !this.#sums ? null : call(core.finishTally(this.#sums));
  }
}

export function figuresOf({ figures }: core.Measured): Omit<Distance, "name"> {
  const { sqnrDb, cosine, maxAbsError, nonFiniteMismatches } = figures;
  return { sqnrDb, cosine, maxAbsError, nonFiniteMismatches };
}
