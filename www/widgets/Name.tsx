const KEPT_CHARACTERS = 24;
/** No screen shows more of its start. */
const MOST_CHARACTERS = 300;

/** A name on one line. Short of room it loses its middle, since the end is what tells query from key. */
export function Name({ text }: { text: string }) {
  const end = text.slice(-KEPT_CHARACTERS).replace(/^[\uDC00-\uDFFF]/, "");
  const tail = text.length > KEPT_CHARACTERS ? end.slice(end.slice(0, 12).search(/[./]/) + 1) : text;
  return (
    <span class="shortened" title={text}>
      <span>{text.slice(0, Math.min(text.length - tail.length, MOST_CHARACTERS))}</span>
      <span>
        <span>{tail}</span>
      </span>
    </span>
  );
}
