// Prepares the weight that gives a tensor's stored or real values, with everything that it reads.
import { type Input, run } from "../engine/jobs.js";
import type { Figures, Quantized, Recipe } from "../engine/records.js";
import type { Task } from "../base/task.js";
import { quote, TensorError } from "../base/errors.js";
import { type Kind, kindById, storedWeight } from "../tensor/dtypes.js";
import { type Inputs, preload, type Store } from "./store.js";

export interface Mounted {
  readonly weight: Uint8Array;
  readonly inputs: Inputs;
  readonly text?: Uint8Array;
  /** The share of the task that is left for the job itself. */
  readonly task: Task;
}

/** Moves a second model's slots past any of the first's. */
export const CANDIDATE_SHIFT = 2 ** 24;

/** Parameters up to this size are fetched once for a whole read, not at each of its steps. */
const SMALL_PARAMETER_BYTES = 1 << 20;

export function sideBySide(reference: Inputs, candidate: Inputs): Inputs {
  return new Map([
    ...reference,
    ...[...candidate].map(([slot, input]): [number, Input] => [slot + CANDIDATE_SHIFT, input]),
  ]);
}

export class Weights {
  /** The tensors whose consumers are known to agree. */
  readonly #settled = new Set<number>();

  constructor(readonly store: Store) {}

  /** Throws if the tensor is broken. */
  storedKind(id: number): Kind {
    return kindById(this.store.storage(id).values.dtype);
  }

  /** Throws what the metadata shows to stand between a tensor and its real values. */
  quantized(id: number): Quantized | undefined {
    this.store.storage(id);
    const { unreal, quantized } = this.store.entry(id);
    if (unreal) throw new TensorError(unreal);
    return quantized;
  }

  #split(id: number, task: Task): [mounting: Task, rest: Task] {
    const share = this.store.isLoadedOnMount(id) ? 0.5 : 0;
    return [task.part(0, share), task.part(share, 1)];
  }

  async stored(id: number, task: Task): Promise<Mounted> {
    const { values, sparse } = this.store.storage(id);
    const [[mounting, rest], inputs] = [this.#split(id, task), new Map<number, Input>()];
    const { text } = await this.store.mount(id, 0, inputs, mounting);
    return { weight: storedWeight(kindById(values.dtype), sparse && values.shape[0]), inputs, text, task: rest };
  }

  /** `isWhole` says that all of the tensor will be read. */
  async real(id: number, task: Task, isWhole: boolean): Promise<Mounted> {
    const quantized = this.quantized(id);
    if (!quantized) return this.stored(id, task);
    if (quantized.doubts.length > 0 && !this.#settled.has(id)) await this.#settle(id, quantized, task.part(0, 0));
    const [mounting, rest] = this.#split(id, task);
    const inputs = await this.#parameters(quantized.recipe, id, task.part(0, 0));
    if (isWhole) await preload(inputs, SMALL_PARAMETER_BYTES, task);
    await this.store.mount(id, 2 * id, inputs, mounting);
    return { weight: quantized.recipe.weight, inputs, task: rest };
  }

  /** Mounts what a recipe reads, apart from the tensor `except`. */
  async #parameters({ slots }: Recipe, except: number, task: Task): Promise<Inputs> {
    const inputs: Inputs = new Map();
    for (const slot of slots) {
      if (slot === 2 * except || inputs.has(slot)) continue;
      try {
        await this.store.mount(slot / 2, slot, inputs, task);
      } catch (error) {
        throw TensorError.amend(error, ({ message }) => ({
          message: `In its parameter ${quote(this.store.entry(slot / 2).name)}: ${message}`,
        }));
      }
    }
    return inputs;
  }

  /** Compares the values of parameters that different consumers store apart. */
  async #settle(id: number, { doubts }: Quantized, task: Task): Promise<void> {
    for (const {
      sides: [first, second],
      count,
      error,
    } of doubts) {
      const inputs = sideBySide(await this.#parameters(first, -1, task), await this.#parameters(second, -1, task));
      const figures = await run(
        (core) => core.startDistance(first.weight, second.weight, CANDIDATE_SHIFT, false, [count]),
        inputs,
        [],
        task,
      );
      const { maxAbsError, nonFiniteMismatches } = figures as Figures;
      if (maxAbsError > 0 || nonFiniteMismatches > 0) throw new TensorError(error);
    }
    this.#settled.add(id);
  }
}
