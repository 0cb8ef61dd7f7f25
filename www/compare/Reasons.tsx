// Why a verdict is what it is. Each reason leads to its tensor.
import { useState } from "preact/hooks";
import { formatCount } from "../../report/format";
import { selectPair, selectTensor } from "../state/session";
import type { Compared } from "../worker/comparison";

const FIRST_SHOWN = 4;
const MORE_SHOWN = 100;

export function Reasons({ models, verdict: { findings } }: Compared) {
  const [count, setCount] = useState(FIRST_SHOWN);
  function open({ kind, reference, candidate }: (typeof findings)[number]) {
    if (reference === undefined) selectTensor({ model: models.candidate, id: candidate ?? 0 });
    else if (candidate === undefined || kind === "unmeasured") selectTensor({ model: models.reference, id: reference });
    else selectPair({ reference, candidate });
  }
  return (
    <ul class="lines" aria-label="Reasons">
      {findings.slice(0, count).map((finding, position) => (
        <li key={position} class={finding.result === "note" ? "muted" : undefined}>
          {(finding.reference ?? finding.candidate) === undefined ? (
            finding.message
          ) : (
            <button class="link" onClick={() => open(finding)}>
              {finding.message}
            </button>
          )}
        </li>
      ))}
      {findings.length > count && (
        <li>
          <button class="link" onClick={() => setCount(count + MORE_SHOWN)}>
            Show more of the other {formatCount(findings.length - count)}
          </button>
        </li>
      )}
    </ul>
  );
}
