// The searchable, sortable table of a model's tensors.
import { useMemo, useState } from "preact/hooks";
import { displayName, formatBytes, formatCount, plural } from "../../report/format";
import { ask } from "../state/client";
import { download, withoutExtension } from "../state/download";
import { selection, selectTensor, type OpenModel } from "../state/session";
import { useTask } from "../state/use-task";
import { Cell, List } from "../widgets/List";
import type { Row } from "../worker/rows";
import type { SortKey } from "../worker/table";

const COLUMNS: [SortKey, string][] = [
  ["name", "Name"],
  ["dtype", "Dtype"],
  ["bytes", "Size"],
  ["node", "Node"],
  ["elements", "Shape"],
  ["quantization", "Quantization"],
];

function cellsOf({ name, tag, dtype, bytes, node, shape, quantization }: Row) {
  return (
    <>
      <Cell class="name" title={name}>
        {tag && <span class={`tag ${tag}`}>{tag}</span>}
        {displayName(name)}
      </Cell>
      <Cell title={dtype}>{dtype}</Cell>
      <Cell>{formatBytes(bytes)}</Cell>
      <Cell class="minor" title={node}>
        {node}
      </Cell>
      <Cell class="minor" title={shape}>
        {shape}
      </Cell>
      <Cell class="minor" title={quantization}>
        {quantization}
      </Cell>
    </>
  );
}

export function TensorTable({ model: { handle, rows, name } }: { model: OpenModel }) {
  const [search, setSearch] = useState("");
  const [sort, setSort] = useState<{ key: SortKey; descending: boolean }>({ key: "bytes", descending: true });
  const arrangement = { model: handle, search, ...sort };
  const { latest: ids } = useTask("Sorting", (task) => ask("arrange", arrangement, task), arrangement);
  const chosen = selection.value;
  const chosenId = chosen && "tensor" in chosen && chosen.tensor.model === handle ? chosen.tensor.id : -1;
  const selected = useMemo(() => ids?.indexOf(chosenId) ?? -1, [ids, chosenId]);
  const sortBy = (key: SortKey) =>
    setSort({
      key,
      descending: key === sort.key ? !sort.descending : key !== "name" && key !== "dtype" && key !== "node",
    });

  return (
    <>
      <div class="toolbar">
        <input
          class="search"
          type="search"
          aria-label="Search tensors"
          placeholder="Search names and nodes"
          value={search}
          onInput={({ currentTarget }) => setSearch(currentTarget.value)}
        />
        <output class="muted">
          {ids && ids.length < rows.length && `${formatCount(ids.length)} of `}
          {plural(rows.length, "tensor")}
        </output>
        <button
          class="button"
          aria-label="Export the table as CSV"
          onClick={() =>
            download(`${withoutExtension(name)}-tensors`, "csv", (task) => ask("tableCsv", arrangement, task))
          }
        >
          CSV
        </button>
      </div>
      {ids?.length === 0 && (
        <p class="empty">{rows.length > 0 ? "No tensor matches this search." : "This model holds no tensors."}</p>
      )}
      <List
        label="Tensors"
        class="tensors"
        count={ids?.length ?? 0}
        rowHeight={50}
        order={ids}
        header={COLUMNS.map(([key, text]) => (
          <div
            key={key}
            role="columnheader"
            aria-sort={key === sort.key ? (sort.descending ? "descending" : "ascending") : undefined}
          >
            <button onClick={() => sortBy(key)}>{text}</button>
          </div>
        ))}
        cells={(position) => {
          const row = rows[ids?.[position] ?? -1];
          return row && cellsOf(row);
        }}
        selected={selected}
        onSelect={(position) => selectTensor({ model: handle, id: ids?.[position] ?? 0 })}
      />
    </>
  );
}
