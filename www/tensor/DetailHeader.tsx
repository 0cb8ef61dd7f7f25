import type { ComponentChildren } from "preact";
import { displayName } from "../../report/format";
import { select } from "../state/session";

const MOST_BREAKS = 40;
/** A fact that fits a phone's line is never wrapped, which keeps its numbers whole. */
const LONGEST_UNBROKEN = 40;

/** Lets a long name wrap after its dots and slashes instead of inside a word. */
function breakable(name: string) {
  const parts = name.split(/(?<=[./])/);
  return parts.length > MOST_BREAKS ? name : parts.map((part) => [part, <wbr />]);
}

interface Props {
  name: string;
  facts: (string | false | null)[];
  children?: ComponentChildren;
}

export function DetailHeader({ name, facts, children }: Props) {
  return (
    <div class="detail-header">
      <h2>{breakable(displayName(name))}</h2>
      <div class="controls">
        {children}
        <button class="button square" aria-label="Back to the model" title="Back to the model" onClick={() => select()}>
          ×
        </button>
      </div>
      <ul class="facts">
        {facts.filter(Boolean).map((fact, position) => (
          <li key={position} class={String(fact).length <= LONGEST_UNBROKEN ? "unbroken" : undefined}>
            {fact}
          </li>
        ))}
      </ul>
    </div>
  );
}
