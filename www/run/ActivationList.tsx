// A run's values in the order of execution.
import { useMemo, useState } from "preact/hooks";
import { formatSqnr } from "../../report/verdict";
import { select, selection } from "../state/session";
import { useAnswer } from "../state/use-task";
import { Cell, List, NameCell } from "../widgets/List";
import { Stopped } from "../widgets/Note";
import { SearchBox } from "../widgets/SearchBox";
import type { Activation, Ran } from "../worker/run";

export const openActivation = ({ name, place }: { name: string; place?: number[] }) =>
  // A copy, so that choosing it again goes back to the place.
  select({ activation: name, place: place && [...place] });

function cellsOf({ label, facts, opType, distance, mark }: Activation) {
  return (
    <>
      <NameCell text={label} mark={mark} />
      <Cell>{distance && formatSqnr(distance)}</Cell>
      <Cell class="minor">{facts}</Cell>
      <Cell class="minor">{opType}</Cell>
    </>
  );
}

export function ActivationList({ ran: { handle, activations } }: { ran: Ran }) {
  const [search, setSearch] = useState("");
  const task = useAnswer("Searching", "matches", { model: handle, search });
  const matches = search ? task.latest : undefined;
  const shown = useMemo(() => activations.filter((_, id) => matches?.[id] !== 0), [matches]);
  const chosen = selection.value;
  return (
    <>
      <div class="toolbar">
        <SearchBox
          label="Search activations"
          value={search}
          isAnswered={task.value !== undefined}
          onInput={setSearch}
          onEnter={() => shown[0] && openActivation(shown[0])}
        />
      </div>
      <Stopped task={task} what="the list" />
      {shown.length === 0 && <p class="empty">No activation matches this search.</p>}
      <List
        label="Activations"
        class="two-by-two"
        rows={shown}
        start={shown.findIndex(({ mark }) => mark)}
        isStale={search !== "" && !task.value}
        cells={cellsOf}
        selected={chosen && "activation" in chosen ? shown.findIndex(({ name }) => name === chosen.activation) : -1}
        onSelect={openActivation}
      />
    </>
  );
}
