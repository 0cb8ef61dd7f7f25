// An open model: its lists on one side, and what is selected on the other.
import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import { Comparison } from "../compare/Comparison";
import { PairDetail } from "../compare/PairDetail";
import { useComparison, type ComparisonState } from "../compare/use-comparison";
import { Verdict } from "../compare/Verdict";
import { Overview } from "../overview/Overview";
import { ShrinkPanel } from "../shrink/ShrinkPanel";
import type { OpenModel } from "../state/models";
import { selectedTensor, selection, showTab, tab, type Tab } from "../state/session";
import { TensorDetail } from "../tensor/TensorDetail";
import { Problems } from "./Problems";
import { TensorTable } from "./TensorTable";
import { useScrollMemory } from "./use-scroll-memory";

interface Props {
  model: OpenModel;
  comparison?: ComparisonState;
}

const PANELS = [
  { id: "tensors", text: "Tensors", Panel: TensorTable },
  { id: "problems", text: "Problems", Panel: Problems },
  { id: "compare", text: "Compare", Panel: Comparison },
  { id: "shrink", text: "Shrink", Panel: ShrinkPanel },
] satisfies { id: Tab; text: string; Panel: unknown }[];

function moveAmongTabs({ key }: KeyboardEvent) {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  const next = step && PANELS.at((PANELS.findIndex(({ id }) => id === tab.value) + step) % PANELS.length);
  if (!next) return;
  showTab(next.id);
  document.getElementById(`tab-${next.id}`)?.focus();
}

function Detail({ model, comparison }: Props) {
  const [chosen, tensor] = [selection.value, selectedTensor.value];
  if (chosen && "tensor" in chosen && tensor)
    return <TensorDetail key={`${tensor.model} ${tensor.id}`} tensor={tensor} place={chosen.place} />;
  if (chosen && "pair" in chosen && comparison) return <PairDetail comparison={comparison} pair={chosen.pair} />;
  if (comparison && tab.value === "compare") return <Verdict {...comparison} />;
  return <Overview model={model} />;
}

export function Workspace({ model, notices }: { model: OpenModel; notices: ComponentChildren }) {
  const [chosen, pane] = [selection.value, useRef<HTMLElement>(null)];
  const comparison = useComparison();
  useScrollMemory(pane, chosen ?? tab.value);
  return (
    // On a phone, a tensor or a pair has the screen to itself.
    <div class={`workspace on-${chosen ? "detail" : tab.value}`}>
      {notices}
      <div class="lists">
        <div class="tabs" role="tablist" aria-label="Lists" onKeyDown={moveAmongTabs}>
          {PANELS.map(({ id, text }) => (
            <button
              key={id}
              id={`tab-${id}`}
              role="tab"
              aria-selected={id === tab.value}
              aria-controls={`panel-${id}`}
              tabIndex={id === tab.value ? 0 : -1}
              onClick={() => showTab(id)}
            >
              {text}
            </button>
          ))}
        </div>
        {PANELS.map(({ id, Panel }) => (
          <div
            key={id}
            id={`panel-${id}`}
            class="panel"
            role="tabpanel"
            aria-labelledby={`tab-${id}`}
            hidden={id !== tab.value}
          >
            <Panel model={model} comparison={comparison} />
          </div>
        ))}
      </div>
      <section class="detail" aria-label="Details" ref={pane} tabIndex={0}>
        <Detail model={model} comparison={comparison} />
      </section>
    </div>
  );
}
