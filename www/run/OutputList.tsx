import { formatCount } from "../../report/format";
import type { OutputLine } from "../worker/outputs";

/** A language model has two more outputs for each of its layers. */
const MOST_SHOWN = 5;

export function OutputList({ outputs, onOpen }: { outputs: OutputLine[]; onOpen?: (name: string) => void }) {
  const list = (lines: OutputLine[]) =>
    lines.map(({ name, text, isAlarming }) => (
      <li key={text}>
        {isAlarming && <span class="tag broken">wrong</span>}{" "}
        {onOpen ? (
          <button class="link" onClick={() => onOpen(name)}>
            {text}
          </button>
        ) : (
          text
        )}
      </li>
    ));
  return (
    <div>
      <ul class="lines" aria-label="Outputs">
        {list(outputs.slice(0, MOST_SHOWN))}
      </ul>
      {outputs.length > MOST_SHOWN && (
        <details class="lines">
          <summary>{formatCount(outputs.length - MOST_SHOWN)} more outputs</summary>
          <ul class="lines">{list(outputs.slice(MOST_SHOWN))}</ul>
        </details>
      )}
    </div>
  );
}
