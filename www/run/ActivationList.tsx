// A run's values in the order of execution.
import { useMemo, useState } from "preact/hooks";
import { formatSqnr } from "../../report/verdict";
import { ask } from "../state/client";
import { select, selection } from "../state/session";
import { useTask } from "../state/use-task";
import { Cell, List } from "../widgets/List";
import { Name } from "../widgets/Name";
import { Stopped } from "../widgets/Note";
import { SearchBox } from "../widgets/SearchBox";
import type { Activation, Ran } from "../worker/run";

export const openActivation = ({ name, place }: { name: string; place?: number[] }) =>
  // A copy, so that choosing it again goes back to the place.
  select({ activation: name, place: place && [...place] });

function cellsOf({ label, facts, opType, distance, mark }: Activation) {
  return (
    <>
      <Cell class="name">
        {mark && <span class="tag broken">{mark}</span>}
        <Name text={label} />
      </Cell>
      <Cell>{distance && formatSqnr(distance)}</Cell>
      <Cell class="minor">{facts}</Cell>
      <Cell class="minor">{opType}</Cell>
    </>
  );
}

export function ActivationList({ ran: { handle, activations } }: { ran: Ran }) {
  const [search, setSearch] = useState("");
  const task = useTask("Searching", (options) => ask("matches", { model: handle, search }, options), search);
  const matches = search ? task.latest : undefined;
  const shown = useMemo(() => activations.filter((_, id) => matches?.[id] !== 0), [matches]);
  const chosen = selection.value;
  const choose = (position: number) => shown[position] && openActivation(shown[position]);
  return (
    <>
      <div class="toolbar">
        <SearchBox
          label="Search activations"
          value={search}
          isAnswered={task.value !== undefined}
          onInput={setSearch}
          onEnter={() => choose(0)}
        />
      </div>
      <Stopped task={task} what="the list" />
      {shown.length === 0 && <p class="empty">No activation matches this search.</p>}
      <List
        label="Activations"
        class="two-by-two"
        count={shown.length}
        rowHeight={50}
        order={shown}
        start={shown.findIndex(({ mark }) => mark)}
        isStale={search !== "" && !task.value}
        cells={(position) => shown[position] && cellsOf(shown[position])}
        selected={chosen && "activation" in chosen ? shown.findIndex(({ name }) => name === chosen.activation) : -1}
        onSelect={choose}
      />
    </>
  );
}
