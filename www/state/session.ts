// What is on screen, and the actions that change it. Each new screen is a step for Back.
import { computed, signal } from "@preact/signals";
import type { ModelSource, ModuleKey, TensorKey } from "../protocol";
import { closeAllBut, load, opened, takeTurn, type OpenModel } from "./models";
import { notice } from "./notice";
import { nameBeside, pathOf, sourcesAmong } from "./sources";

export const SIBLINGS_OFFERED = 12;

export const TABS = ["tensors", "problems", "compare", "run", "shrink"] as const;
export type Tab = (typeof TABS)[number];

/** By the ids of its tensors. Without `candidate`, the reference's worst pair. */
export interface PairKey {
  reference: number;
  candidate?: number;
  /** Which of several pairs of the same two tensors, as the gates of an LSTM are. */
  part?: number;
}

export type Selection =
  | { tensor: number; isOfSecond: boolean; place?: number[] }
  | { pair: PairKey }
  // By its name, which outlasts a run.
  | { activation: string; place?: number[] };

/** It names models by their source, so that it can be shown again after they were closed. */
export interface Screen {
  first?: ModelSource;
  /** The one that `first` is compared with. */
  second?: ModelSource;
  /** Every model among the files that came with `first`. */
  siblings: ModelSource[];
  tab: Tab;
  isSwapped: boolean;
  selection?: Selection;
  /** What the picture of the bytes is zoomed to. It lasts while a tensor is open. */
  module?: ModuleKey;
}

export const WELCOME: Screen = { siblings: [], tab: "tensors", isSwapped: false };

export const screen = signal(WELCOME);
export const model = computed(() => screen.value.first && opened.get(screen.value.first));
export const secondModel = computed(() => screen.value.second && opened.get(screen.value.second));
export const tab = computed(() => screen.value.tab);
export const selection = computed(() => screen.value.selection);
export const selectedTensor = computed((): TensorKey | undefined => {
  const chosen = selection.value;
  if (!chosen || !("tensor" in chosen)) return undefined;
  const owner = chosen.isOfSecond ? secondModel.value : model.value;
  return owner && { model: owner.handle, id: chosen.tensor };
});
/** The model whose values the user asked to have checked. */
export const checked = signal<ModelSource | undefined>(undefined);

export const openModels = () => [model.value, secondModel.value].filter((open) => open !== undefined);

export const modelByHandle = (handle: number) => openModels().find((open) => open.handle === handle);

/** A name that tells a model from the other open one. */
export function titleOf(open: OpenModel): string {
  const other = openModels().find((candidate) => candidate !== open);
  if (!other) return open.name;
  return nameBeside(open.source, other.source) ?? `${open.name} (${open === model.value ? "first" : "second"})`;
}

/** The reference is the one with more bits for each weight, or else a checkpoint, or else the first. */
export function sidesOf(first: OpenModel, second: OpenModel, isSwapped: boolean) {
  const lead = first.summary.totals.bitsPerWeight - second.summary.totals.bitsPerWeight;
  const isCheckpoint = ({ summary }: OpenModel) => summary.metadata.format === "safetensors";
  const isFirstReference = lead === 0 ? isCheckpoint(first) || !isCheckpoint(second) : lead > 0;
  return isFirstReference === isSwapped
    ? { reference: second, candidate: first }
    : { reference: first, candidate: second };
}

/** Shows a screen whose models are open. */
export function show(next: Screen) {
  screen.value = next;
  // The first screen leaves them open, for Back.
  if (next.first) closeAllBut([next.first, next.second]);
}

export const change = (changes: Partial<Screen>) => show({ ...screen.value, ...changes });

/** Opens what a screen needs and shows it. If that fails, the screen stays as it was. */
export async function goTo(next: Screen) {
  const before = screen.value;
  takeTurn();
  notice.value = undefined;
  for (const side of ["first", "second"] as const) {
    const source = next[side];
    if (!source || opened.has(source)) continue;
    const beside = side === "second" && "main" in source ? sourcesAmong(source.others) : next.siblings;
    const others = beside.filter((other) => pathOf(other) !== pathOf(source));
    const actions = others.slice(0, SIBLINGS_OFFERED).map((other) => ({
      text: `Open ${pathOf(other)}`,
      run: () => goTo({ ...next, [side]: other }),
    }));
    if (!(await load(source, { again: () => goTo(next), actions }))) return;
  }
  // A second model that comes late leaves the user where they have gone meanwhile.
  const now = screen.value;
  if (now !== before && now.first === next.first && now.second === undefined) change({ second: next.second });
  else show(next);
}

export const openModel = (first: ModelSource, more: Partial<Screen> = {}) => goTo({ ...WELCOME, first, ...more });

export const compareWith = (second: ModelSource) =>
  goTo({ ...screen.value, second, tab: "compare", isSwapped: false, selection: undefined });

export const stopComparing = () => change({ second: undefined, isSwapped: false, selection: undefined });

export const swapSides = () => change({ isSwapped: !screen.value.isSwapped, selection: undefined });

export const select = (selection?: Selection) => change({ selection });

export const selectTensor = ({ model: handle, id }: TensorKey, place?: number[]) =>
  select({ tensor: id, isOfSecond: handle !== model.value?.handle, place });

export const selectPair = ({ reference, candidate, part }: PairKey) =>
  select({ pair: { reference, candidate, part: part || undefined } });

export const isPair = ({ reference, candidate, part = 0 }: PairKey, key: PairKey) =>
  reference === key.reference && candidate === (key.candidate ?? candidate) && part === (key.part ?? 0);

/** These tabs lead with an answer of their own, which a selection would hide. */
export function showTab(tab: Tab) {
  const hasAnswer = tab === "run" || tab === "shrink" || (tab === "compare" && screen.value.second);
  change(hasAnswer ? { tab, selection: undefined } : { tab });
}

export function checkModel() {
  checked.value = screen.value.first;
  showTab("problems");
}
