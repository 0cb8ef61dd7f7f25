// Sums up how far one value is from another, sample by sample.
import type { Task } from "../base/task.js";
import { call, run } from "../engine/jobs.js";
import { countOf } from "../tensor/dtypes.js";
import * as core from "./generated.js";
import type { Computed } from "./session.js";
import { STRINGS } from "./survey.js";
import type { OutputDistance, UnmeasuredValue } from "./types.js";

/** @internal */
export const numbersOf = ({ dtype, shape, bytes }: Computed): core.Numbers => ({
  dtype,
  data: bytes,
  count: countOf(shape),
});

/** @internal */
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
    const pair = {
      reference: numbersOf(reference),
      candidate: numbersOf(candidate),
      holdsMask: this.holdsMask,
      classes: this.hasLogits ? (reference.shape.at(-1) ?? 1) : null,
    };
    this.#sums = await run(core.addToTally(this.#sums, pair), [], task.part(0, 0));
  }

  get normRatio(): number {
    return this.#sums ? call(core.finishTally(this.#sums)).normRatio : 1;
  }

  distance(): OutputDistance {
    const { figures, top1Agreement, klDivergence } = call(core.finishTally(this.#sums as core.Tally));
    const { sqnrDb, cosine, maxAbsError, nonFiniteMismatches } = figures;
    return { name: this.name, sqnrDb, cosine, maxAbsError, nonFiniteMismatches, top1Agreement, klDivergence };
  }
}
