// An open model: its lists on one side, and what is selected on the other.
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { Comparison } from "../compare/Comparison";
import { PairDetail } from "../compare/PairDetail";
import { selection, tab, type OpenModel, type Tab } from "../state/session";
import { TensorDetail } from "../tensor/TensorDetail";
import { Problems } from "./Problems";
import { Summary } from "./Summary";
import { TensorTable } from "./TensorTable";

const PANELS = [
  { id: "tensors", text: "Tensors", Panel: TensorTable },
  { id: "problems", text: "Problems", Panel: Problems },
  { id: "compare", text: "Compare", Panel: Comparison },
] satisfies { id: Tab; text: string; Panel: unknown }[];

function moveAmongTabs({ key }: KeyboardEvent) {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  const next = step && PANELS.at((PANELS.findIndex(({ id }) => id === tab.value) + step) % PANELS.length);
  if (!next) return;
  tab.value = next.id;
  document.getElementById(`tab-${next.id}`)?.focus();
}

function Detail({ model }: { model: OpenModel }) {
  const [chosen, pane] = [selection.value, useRef<HTMLElement>(null)];
  // On a phone it lies below the list.
  useLayoutEffect(() => {
    if (chosen) pane.current?.scrollIntoView({ block: "start" });
    else scrollTo(0, 0);
  }, [chosen]);
  return (
    <section class="detail" aria-label="Details" ref={pane} tabIndex={0}>
      {!chosen && <Summary model={model} />}
      {chosen && "tensor" in chosen && <TensorDetail key={`${chosen.tensor.model} ${chosen.tensor.id}`} {...chosen} />}
      {chosen && "pair" in chosen && (
        <PairDetail key={`${chosen.pair.reference} ${chosen.pair.candidate}`} {...chosen} />
      )}
    </section>
  );
}

export function Workspace({ model }: { model: OpenModel }) {
  // On a phone, the summary's buttons switch to a tab that is above the screen.
  useEffect(() => void scrollTo(0, 0), [tab.value]);
  return (
    <div class="workspace">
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
              onClick={() => (tab.value = id)}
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
            <Panel model={model} />
          </div>
        ))}
      </div>
      <Detail model={model} />
    </div>
  );
}
