// The model as a whole, shown while nothing is selected.
import { formatBytes, formatCount } from "../../report/format";
import { checkModel, tab, type OpenModel } from "../state/session";

/** Keeps a file with a vast number of them from stalling the page. */
const MOST_LINES = 500;
const MOST_CHARACTERS = 2000;

function Definitions({ title, lines }: { title: string; lines: (readonly [string, string])[] }) {
  if (lines.length === 0) return null;
  return (
    <section aria-label={title}>
      <h3>{title}</h3>
      <dl class="definitions">
        {lines.slice(0, MOST_LINES).map(([term, text], line) => (
          <div key={line}>
            <dt>{term}</dt>
            <dd>{text.length > MOST_CHARACTERS ? `${text.slice(0, MOST_CHARACTERS)}…` : text}</dd>
          </div>
        ))}
      </dl>
      {lines.length > MOST_LINES && <p class="muted">and {formatCount(lines.length - MOST_LINES)} more</p>}
    </section>
  );
}

function Totals({ totals }: { totals: OpenModel["summary"]["totals"] }) {
  const sum = (field: "tensors" | "parameters" | "bytes") => totals.reduce((total, line) => total + line[field], 0);
  const all = { dtype: "Total", tensors: sum("tensors"), parameters: sum("parameters"), bytes: sum("bytes") };
  const line = (total: typeof all) => (
    <tr key={total.dtype}>
      <th scope="row">{total.dtype}</th>
      <td class="share">{total !== all && <div style={{ width: `${(100 * total.bytes) / (all.bytes || 1)}%` }} />}</td>
      <td>{formatCount(total.tensors)}</td>
      <td>{formatCount(total.parameters)}</td>
      <td>{formatBytes(total.bytes)}</td>
    </tr>
  );
  return (
    <table class="totals" aria-label="Totals by dtype">
      <thead>
        <tr>
          <th>Dtype</th>
          <td class="share" />
          <th>Tensors</th>
          <th>Parameters</th>
          <th>Size</th>
        </tr>
      </thead>
      <tbody>{totals.map(line)}</tbody>
      <tfoot>{line(all)}</tfoot>
    </table>
  );
}

export function Summary({ model: { name, summary } }: { model: OpenModel }) {
  const { irVersion, producer, producerVersion, opsets, properties } = summary.metadata;
  const metadata: [string, string][] = [
    ["Producer", `${producer} ${producerVersion}`.trim()],
    ["IR version", irVersion ? String(irVersion) : ""],
    ["Opsets", opsets.map(({ domain, version }) => `${domain || "ai.onnx"} ${version}`).join(", ")],
  ];
  return (
    <div class="summary">
      <h2>{name}</h2>
      <div class="cards">
        <button class="card" onClick={checkModel}>
          <strong>Check for problems</strong>
          <span>Find NaN, infinity and broken tensors.</span>
        </button>
        <button class="card" onClick={() => (tab.value = "compare")}>
          <strong>Compare with another model</strong>
          <span>See which weights quantization hurt most.</span>
        </button>
      </div>
      <Totals totals={summary.totals} />
      <Definitions title="Inputs" lines={summary.inputs.map((input) => [input.name, input.type])} />
      <Definitions title="Outputs" lines={summary.outputs.map((output) => [output.name, output.type])} />
      <Definitions
        title="Metadata"
        lines={[...metadata.filter(([, text]) => text), ...properties.map(({ key, value }) => [key, value] as const)]}
      />
    </div>
  );
}
