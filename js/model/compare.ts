import { optional, optionsOf } from "../base/arguments.js";
import { call } from "../engine/engine.js";
import { run } from "../engine/jobs.js";
import type { Figures, Pairing } from "../engine/records.js";
import { Task, type TaskOptions } from "../base/task.js";
import { type ErrorCode, fail, inTensor, TensorError } from "../base/errors.js";
import { blankOverview, type Overview } from "../tensor/analysis.js";
import { countOf } from "../tensor/dtypes.js";
import { select } from "../tensor/slice.js";
import type { TensorInfo, TensorRef } from "./info.js";
import { Model, type ReadOptions } from "./model.js";
import { type Inputs, preload } from "./store.js";
import { CANDIDATE_SHIFT, type Mounted, sideBySide, type Weights } from "./weights.js";

/** What {@link compareModels} found. It measures weights, not activations. */
export interface Comparison {
  /** Worst first: by `nonFiniteMismatches`, most first, then by `sqnrDb`, lowest first. */
  readonly pairs: readonly {
    readonly reference: TensorInfo;
    readonly candidate: TensorInfo;
    /** The candidate's last two axes are swapped against the reference's. */
    readonly transposed: boolean;
    readonly maxAbsError: number;
    readonly rmse: number;
    /** 10 log10(sum(reference^2) / sum(error^2)); Infinity when they are equal, zeros too. */
    readonly sqnrDb: number;
    /** 1 when both are all zero, 0 when only one is. */
    readonly cosine: number;
    /**
     * Positions that differ where either side is NaN or infinite; NaN equals NaN. The figures above
     * leave out every position with such a value.
     */
    readonly nonFiniteMismatches: number;
  }[];
  /** Pairs without figures: strings, broken tensors, and those whose side file is missing. */
  readonly unmeasured: readonly {
    readonly reference: TensorInfo;
    readonly candidate: TensorInfo;
    readonly code: ErrorCode;
    readonly message: string;
  }[];
  /** Without a partner of the same shape. A weight's scales and zero points are part of it, and not listed. */
  readonly onlyInReference: readonly TensorInfo[];
  readonly onlyInCandidate: readonly TensorInfo[];
}

type Side = readonly [Weights, TensorInfo];

/** A transposed pair is read in blocks, which cut across rows. Up to this size it is fetched once instead. */
const TRANSPOSED_IN_MEMORY_BYTES = 128 << 20;

async function mountSide([weights, info]: Side, task: Task, isWhole: boolean): Promise<Mounted> {
  try {
    if (info.unresolved && !info.problem) throw new TensorError({ code: "UNSUPPORTED", message: info.unresolved });
    return await weights.real(info.id, task.part(0, 0), isWhole);
  } catch (error) {
    throw inTensor(error, info.name);
  }
}

async function mountPair(
  reference: Side,
  candidate: Side,
  transposed: boolean,
  task: Task,
  isWhole: boolean,
): Promise<[Uint8Array, Uint8Array, Inputs]> {
  const [first, second] = [await mountSide(reference, task, isWhole), await mountSide(candidate, task, isWhole)];
  const inputs = sideBySide(first.inputs, second.inputs);
  if (transposed && isWhole) await preload(inputs, TRANSPOSED_IN_MEMORY_BYTES, task);
  return [first.weight, second.weight, inputs];
}

/**
 * Pairs the tensors of two models, through quantizers' renaming and transposing, and measures each
 * pair. It holds at most one pair at a time.
 */
export async function compareModels(reference: Model, candidate: Model, options?: TaskOptions): Promise<Comparison> {
  const [left, right] = [Model.weightsOf(reference, "reference"), Model.weightsOf(candidate, "candidate")];
  const whole = Task.start(options, 0);
  for (const { store } of [left, right]) store.checkOpen();
  const pairing = call((core) => core.pair(left.store.catalog.roster, right.store.catalog.roster)) as Pairing;
  const found = pairing.pairs.map(([a, b, transposed]) => ({
    reference: reference.tensor(a),
    candidate: candidate.tensor(b),
    transposed,
  }));
  const bytesOf = (pair: (typeof found)[number]): number => pair.reference.byteLength + pair.candidate.byteLength;
  whole.total = found.reduce((total, pair) => total + bytesOf(pair), 0);

  const [pairs, unmeasured]: [Comparison["pairs"][number][], Comparison["unmeasured"][number][]] = [[], []];
  for (const [pair, task] of whole.split(found, bytesOf)) {
    await task.pause();
    try {
      const [a, b, inputs] = await mountPair(
        [left, pair.reference],
        [right, pair.candidate],
        pair.transposed,
        task,
        true,
      );
      const shape = pair.reference.logicalShape as number[];
      pairs.push({
        ...pair,
        ...((await run(
          (core) => core.startDistance(a, b, CANDIDATE_SHIFT, pair.transposed, shape),
          inputs,
          [],
          task,
        )) as Figures),
      });
    } catch (error) {
      task.check();
      if (!(error instanceof TensorError) || error.code === "IO") throw error;
      unmeasured.push({
        reference: pair.reference,
        candidate: pair.candidate,
        code: error.code,
        message: error.message,
      });
    }
  }
  whole.report(1);
  // Two infinite SQNRs subtract to NaN, which `|| 0` makes a tie.
  pairs.sort((a, b) => b.nonFiniteMismatches - a.nonFiniteMismatches || a.sqnrDb - b.sqnrDb || 0);
  return {
    pairs,
    unmeasured,
    onlyInReference: pairing.onlyInReference.map((id) => reference.tensor(id)),
    onlyInCandidate: pairing.onlyInCandidate.map((id) => candidate.tensor(id)),
  };
}

/**
 * Where a pair's error lies: an overview of candidate minus reference, in the reference's logical
 * shape. `pair` is usually an entry of {@link Comparison.pairs}.
 */
export async function errorOverview(
  reference: Model,
  candidate: Model,
  pair: { readonly reference: TensorRef; readonly candidate: TensorRef; readonly transposed?: boolean },
  options: ReadOptions & { rows: number; columns: number },
): Promise<Overview> {
  const [left, right] = [Model.weightsOf(reference, "reference"), Model.weightsOf(candidate, "candidate")];
  const transposed = optional("pair.transposed", optionsOf(pair, "pair").transposed, "boolean") ?? false;
  const [first, second] = [reference.tensor(pair?.reference), candidate.tensor(pair?.candidate)];
  const [mine, theirs] = [first.logicalShape, second.logicalShape];
  if (countOf(mine) !== countOf(theirs) || mine.at(-1) !== theirs.at(transposed ? -2 : -1)) {
    fail("INVALID_ARGUMENT", `pair has the shapes [${mine.join(", ")}] and [${theirs.join(", ")}], which do not fit.`);
  }
  const given = optionsOf(options);
  const task = Task.start(given, first.byteLength + second.byteLength);
  const [a, b, inputs] = await mountPair([left, first], [right, second], transposed, task, given.slice === undefined);
  const selection = select(mine, given.slice);
  const [overview, outputs] = blankOverview(selection, given);
  const cells = [overview.rows, overview.columns];
  await run(
    (core) => core.startErrorOverview(a, b, CANDIDATE_SHIFT, transposed, selection.from, selection.slice, cells),
    inputs,
    outputs,
    task,
  );
  return overview;
}
