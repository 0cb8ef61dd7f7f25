import { formatBox, formatCount } from "../../report/format";
import type { Subject } from "../protocol";
import type { Box } from "../../report/shapes";
import { adviceOn } from "../state/advice";
import { useAnswer } from "../state/use-task";
import { CodeParameters } from "../tensor/CodeParameters";

/** Spares a server a request for every cell that the pointer crosses. */
const SETTLE_MS = 40;

/** The position and the value that give a cell its colour. */
export function Readout({ subject, box, centre }: { subject: Subject; box?: Box; centre: number }) {
  const search = box && { subject, box, goal: { farthestFrom: centre } };
  const { value, latest, failure } = useAnswer("Reading a value", "probe", search, SETTLE_MS);
  return (
    <output class="readout" aria-busy={box !== undefined && !value && !failure}>
      {failure ? (
        <span class="invalid">Could not read the value. {adviceOn(failure).cause}</span>
      ) : box && latest ? (
        <>
          <code>
            {formatBox(latest.index)} = <b>{latest.text}</b>
          </code>
          <CodeParameters subject={subject} index={latest.index} />
          {latest.reference !== undefined && <span class="muted"> off a reference of {latest.reference}</span>}
          {latest.among > 1 && <span class="muted"> (most extreme of {formatCount(latest.among)} here)</span>}
        </>
      ) : (
        <span class="muted">Point at a value. Scroll, pinch or double-click to zoom, drag to pan.</span>
      )}
    </output>
  );
}
