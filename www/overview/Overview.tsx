// The model as a whole, shown while nothing is selected.
import { formatBytes, formatCount, formatFigure, plural } from "../../report/format";
import type { OpenModel } from "../state/models";
import { checkModel, showTab } from "../state/session";
import { Figure } from "../widgets/Figure";
import { Name } from "../widgets/Name";
import { Note } from "../widgets/Note";
import { formatClass } from "../widgets/format-class";
import { BytesByModule } from "./BytesByModule";

/** Keeps a file with a vast number of them from stalling the page. */
const MOST_LINES = 500;
const MOST_CHARACTERS = 2000;

type Summary = OpenModel["summary"];

function Definitions({ title, lines, kind }: { title: string; lines: (readonly [string, string])[]; kind?: "chips" }) {
  if (lines.length === 0) return null;
  return (
    <section aria-label={title}>
      <h3>{title}</h3>
      <dl class={kind ?? "definitions"}>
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

/** Also the legend of the picture above it. */
function Formats({ totals: { formats } }: Pick<Summary, "totals">) {
  return (
    <table class="totals" aria-label="Totals by format">
      <thead>
        <tr>
          <th>Format</th>
          <th>Tensors</th>
          <th>Parameters</th>
          <th>Size</th>
        </tr>
      </thead>
      <tbody>
        {formats.map(({ format, tensors, parameters, bytes }) => (
          <tr key={format}>
            <th scope="row" class={`swatch ${formatClass(format)}`}>
              {format}
            </th>
            <td>{formatCount(tensors)}</td>
            <td>{parameters > 0 ? formatCount(parameters) : "–"}</td>
            <td>{formatBytes(bytes)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function Particulars({ summary: { metadata, inputs, outputs } }: { summary: Summary }) {
  const { irVersion, producer, producerVersion, opsets, properties, operators } = metadata;
  const facts: [string, string][] = [
    ["Producer", `${producer} ${producerVersion}`.trim()],
    ["IR version", irVersion ? String(irVersion) : ""],
    ["Opsets", opsets.map(({ domain, version }) => `${domain || "ai.onnx"} ${version}`).join(", ")],
  ];
  return (
    <>
      <Definitions
        title="Operators"
        kind="chips"
        lines={[...operators]
          .sort((a, b) => b.count - a.count)
          .map(({ domain, opType, count }) => [domain ? `${domain}.${opType}` : opType, formatCount(count)])}
      />
      <Definitions title="Inputs" lines={inputs} />
      <Definitions title="Outputs" lines={outputs} />
      <Definitions
        title="Metadata"
        lines={[...facts.filter(([, text]) => text), ...properties.map(({ key, value }) => [key, value] as const)]}
      />
    </>
  );
}

export function Overview({ model }: { model: OpenModel }) {
  const { totals, unresolved } = model.summary;
  return (
    <>
      <div class="glance overview">
        <div class="toolbar">
          <h2>
            <Name text={model.name} />
          </h2>
          <div class="controls">
            <button class="button" onClick={checkModel}>
              Check for problems
            </button>
            <button class="button" onClick={() => showTab("compare")}>
              Compare with another model
            </button>
          </div>
        </div>
        <dl class="figures large">
          <Figure label="Size" text={formatBytes(totals.bytes)} />
          <Figure label="Parameters" text={formatCount(totals.parameters)} />
          <Figure label="Weights" text={formatCount(totals.weights)} />
          <Figure label="Bits per weight" text={totals.weights > 0 ? formatFigure(totals.bitsPerWeight, 3) : "–"} />
        </dl>
        {unresolved > 0 && (
          <Note
            title={`${plural(unresolved, "tensor")} with stored codes only`}
            lines={['Their real values are unknown. Search for "stored codes" to see them, and why.']}
          />
        )}
      </div>
      <div class="particulars">
        {totals.bytes > 0 && <BytesByModule model={model} />}
        {totals.formats.length > 0 && <Formats totals={totals} />}
        <Particulars summary={model.summary} />
      </div>
    </>
  );
}
