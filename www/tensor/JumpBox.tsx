import { useState } from "preact/hooks";
import { product, unravel } from "../../report/shapes";
import { submitting } from "../widgets/submitting";

/** One index for each axis, negative ones from the end, or a single row-major position. */
function parseIndex(text: string, shape: readonly number[]): number[] | undefined {
  const numbers = text
    .split(/[\s,[\]()]+/)
    .filter(Boolean)
    .map(Number);
  const sizes = numbers.length === 1 ? [product(shape)] : shape;
  const index = numbers.map((number, axis) => (number < 0 ? number + (sizes[axis] ?? 0) : number));
  const isInside =
    index.length === sizes.length &&
    index.every((at, axis) => Number.isInteger(at) && at >= 0 && at < (sizes[axis] ?? 0));
  if (!isInside) return undefined;
  return index.length === 1 ? unravel(index[0] ?? 0, shape) : index;
}

export function JumpBox({ shape, onJump }: { shape: readonly number[]; onJump: (index: number[]) => void }) {
  const [isRefused, setRefused] = useState(false);
  const first = shape.map(() => 0).join(", ");

  function submit(text: string) {
    const index = parseIndex(text, shape);
    setRefused(!index);
    if (index) onJump(index);
  }

  return (
    <form class="controls" onSubmit={submitting(submit)}>
      <input
        class="index"
        aria-label="Go to index"
        aria-invalid={isRefused}
        placeholder={`Go to ${first}`}
        style={{ "--characters": `Go to ${first}`.length }}
        enterKeyHint="go"
      />
      {isRefused && (
        <span class="invalid" role="alert">
          Give an index from {first} to {shape.map((size) => size - 1).join(", ")}.
        </span>
      )}
    </form>
  );
}
