// An open model: its lists on one side, and what is selected on the other.
import { useRef } from "preact/hooks";
import { Comparison } from "../compare/Comparison";
import { PairDetail } from "../compare/PairDetail";
import { useComparison, type ComparisonState } from "../compare/use-comparison";
import { Verdict } from "../compare/Verdict";
import { Overview } from "../overview/Overview";
import { RunPanel } from "../run/RunPanel";
import { RunSummary } from "../run/RunSummary";
import { activationOf, useRun, type RunState } from "../run/use-run";
import { Notices } from "../shell/Notices";
import { ShrinkPanel } from "../shrink/ShrinkPanel";
import { ShrinkSummary } from "../shrink/ShrinkSummary";
import { useShrink, type ShrinkState } from "../shrink/use-shrink";
import { isRunnable, type OpenModel } from "../state/models";
import { selectedTensor, selection, showTab, tab, type Tab } from "../state/session";
import { TensorDetail } from "../tensor/TensorDetail";
import { Problems } from "./Problems";
import { TensorTable } from "./TensorTable";
import { useScrollMemory } from "./use-scroll-memory";

interface Props {
  model: OpenModel;
  comparison?: ComparisonState;
  run: RunState;
  shrink?: ShrinkState;
}

const PANELS = [
  { id: "tensors", text: "Tensors", Panel: TensorTable },
  { id: "problems", text: "Problems", Panel: Problems },
  { id: "compare", text: "Compare", Panel: Comparison },
  { id: "run", text: "Run", Panel: RunPanel },
  { id: "shrink", text: "Shrink", Panel: ShrinkPanel },
] satisfies { id: Tab; text: string; Panel: unknown }[];

function moveAmongTabs({ key }: KeyboardEvent) {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  const next = step && PANELS.at((PANELS.findIndex(({ id }) => id === tab.value) + step) % PANELS.length);
  if (!next) return;
  showTab(next.id);
  document.getElementById(`tab-${next.id}`)?.focus();
}

function Detail({ model, comparison, run, shrink }: Props) {
  const [chosen, tensor] = [selection.value, selectedTensor.value];
  if (chosen && "tensor" in chosen && tensor)
    return <TensorDetail key={`${tensor.model} ${tensor.id}`} tensor={tensor} place={chosen.place} />;
  if (chosen && "pair" in chosen && comparison) return <PairDetail comparison={comparison} pair={chosen.pair} />;
  const activation = activationOf(run, chosen);
  if (activation) return <TensorDetail key={`${activation.tensor.model} ${activation.tensor.id}`} {...activation} />;
  if (isRunnable(run.candidate) && tab.value === "run") return <RunSummary {...run} />;
  if (shrink && tab.value === "shrink") return <ShrinkSummary model={model} shrink={shrink} />;
  if (comparison && tab.value === "compare") return <Verdict {...comparison} />;
  return <Overview model={model} />;
}

export function Workspace({ model }: { model: OpenModel }) {
  const [chosen, pane] = [selection.value, useRef<HTMLElement>(null)];
  const comparison = useComparison();
  const props: Props = { model, comparison, run: useRun(model, comparison), shrink: useShrink(model) };
  const isOnDetail = chosen && (!("activation" in chosen) || activationOf(props.run, chosen));
  useScrollMemory(pane, chosen ?? tab.value);
  return (
    // On a phone, a tensor or a pair has the screen to itself.
    <div class={`workspace on-${isOnDetail ? "detail" : tab.value}`}>
      <Notices />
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
            <Panel {...props} />
          </div>
        ))}
      </div>
      <section class="detail" aria-label="Details" ref={pane} tabIndex={0}>
        <Detail {...props} />
      </section>
    </div>
  );
}
