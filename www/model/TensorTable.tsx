// The searchable, sortable table of a model's tensors.
import { useMemo, useState } from "preact/hooks";
import { formatBytes, formatCount, plural } from "../../report/format";
import { ask } from "../state/client";
import type { OpenModel } from "../state/models";
import { selectedTensor, selectTensor } from "../state/session";
import { useAnswer } from "../state/use-task";
import { Choice } from "../widgets/Choice";
import { CsvButton } from "../widgets/CsvButton";
import { formatClass } from "../widgets/format-class";
import { Cell, List } from "../widgets/List";
import { Name } from "../widgets/Name";
import { Stopped } from "../widgets/Note";
import { SearchBox } from "../widgets/SearchBox";
import type { Row } from "../worker/open";
import type { Arrangement, SortKey } from "../worker/table";

const COLUMNS: [SortKey, string][] = [
  ["label", "Label"],
  ["bytes", "Size"],
  ["elements", "Shape"],
  ["name", "Stored name"],
  ["format", "Format"],
];

function cellsOf({ name, label, tag, format, bytes, shape }: Row) {
  return (
    <>
      <Cell class="name">
        {tag && <span class={`tag ${{ broken: "broken", sparse: "", "stored codes": "warning" }[tag]}`}>{tag}</span>}
        <Name text={label} />
      </Cell>
      <Cell>{formatBytes(bytes)}</Cell>
      <Cell class="minor">{shape}</Cell>
      <Cell class="minor">{name !== label && <Name text={name} />}</Cell>
      <Cell class={`minor swatch ${formatClass(format)}`}>{format}</Cell>
    </>
  );
}

export function TensorTable({ model }: { model: OpenModel }) {
  const { handle, rows, summary } = model;
  const [arrangement, setArrangement] = useState<Arrangement>({
    ...{ model: handle, search: "", showsAll: summary.totals.weights === 0 },
    ...{ isRanked: true, key: "bytes", descending: true },
  });
  const rearrange = (changes: Partial<Arrangement>) => setArrangement({ ...arrangement, ...changes });
  const { search, showsAll, key, descending } = arrangement;
  const task = useAnswer("Sorting", "arrange", arrangement);
  const { ids, weights = summary.totals.weights, all = rows.length } = task.latest ?? {};
  const chosenId = selectedTensor.value?.model === handle ? selectedTensor.value.id : -1;
  const selected = useMemo(() => ids?.indexOf(chosenId) ?? -1, [ids, chosenId]);
  const choose = (id?: number) => id !== undefined && selectTensor({ model: handle, id });
  const sortBy = (next: SortKey) =>
    rearrange({
      key: next,
      isRanked: false,
      descending: next === key ? !descending : next === "bytes" || next === "elements",
    });

  return (
    <>
      <div class="toolbar">
        <SearchBox
          label="Search tensors"
          value={search}
          isAnswered={task.value !== undefined}
          onInput={(search) => rearrange({ search, isRanked: true })}
          onEnter={() => choose(ids?.[0])}
        />
        <Choice
          label="Tensors listed"
          options={[
            [false, "Weights", formatCount(weights)],
            [true, "All", formatCount(all)],
          ]}
          value={showsAll}
          onChange={(showsAll) => rearrange({ showsAll })}
        />
        <CsvButton
          label="the table"
          model={model}
          kind="tensors"
          make={(options) => ask("tableCsv", arrangement, options)}
        />
      </div>
      <Stopped task={task} what="the list" />
      {ids?.length === 0 && (
        <p class="empty">
          {all === 0 && (rows.length > 0 ? "No tensor matches this search." : "This model holds no tensors.")}
          {all > 0 && (
            <button class="link" onClick={() => rearrange({ showsAll: true })}>
              No weight matches. Show {plural(all, "other tensor")}
            </button>
          )}
        </p>
      )}
      <List
        label="Tensors"
        class="tensors"
        rows={ids}
        isStale={!task.value}
        header={COLUMNS.map(([column, text]) => (
          <div
            key={column}
            role="columnheader"
            aria-sort={column === key ? (descending ? "descending" : "ascending") : undefined}
          >
            <button onClick={() => sortBy(column)}>{text}</button>
          </div>
        ))}
        cells={(id) => rows[id] && cellsOf(rows[id])}
        selected={selected}
        onSelect={choose}
      />
    </>
  );
}
