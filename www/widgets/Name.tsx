const KEPT_CHARACTERS = 24;
/** No screen shows more of its start. */
const MOST_CHARACTERS = 300;
/** An ellipsis would take as much room. */
const SHORTEST_CUT = 4;
/** A part that is a number or ends in one, such as ".3." or "_3/". */
const LAYER_NUMBER = /(?:^|[./_])\d{1,4}[./_]/;

/** A name on one line. Short of room it keeps its layer's number and its end, which tell it from the others. */
export function Name({ text }: { text: string }) {
  const end = text.slice(-KEPT_CHARACTERS).replace(/^[\uDC00-\uDFFF]/, "");
  const tail = text.length > KEPT_CHARACTERS ? end.slice(end.slice(0, 12).search(/[./]/) + 1) : text;
  const { index = 0, 0: number = "" } = LAYER_NUMBER.exec(text.slice(0, MOST_CHARACTERS)) ?? {};
  const tailStart = text.length - tail.length;
  const [layerStart, layerEnd] = index < tailStart ? [index, index + number.length] : [0, 0];
  const part = (start: number, stop: number, isKept = stop - start <= SHORTEST_CUT) =>
    stop > start && <span class={isKept ? "whole" : "cuttable"}>{text.slice(start, stop)}</span>;
  return (
    <span class="shortened" title={text}>
      {part(0, layerStart)}
      {part(layerStart, layerEnd, true)}
      {part(layerEnd, Math.min(tailStart, MOST_CHARACTERS))}
      <span class="end">
        <span>{text.slice(Math.max(tailStart, layerEnd))}</span>
      </span>
    </span>
  );
}
