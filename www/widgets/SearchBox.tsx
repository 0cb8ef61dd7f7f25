import { useLayoutEffect, useRef, useState } from "preact/hooks";

interface Props {
  label: string;
  value: string;
  /** False while the list still shows what an earlier text found. */
  isAnswered: boolean;
  onInput: (text: string) => void;
  /** Enter opens the first result. */
  onEnter?: () => void;
}

/** Searches the list in its panel, to which Enter and Down lead. */
export function SearchBox({ label, value, isAnswered, onInput, onEnter }: Props) {
  const input = useRef<HTMLInputElement>(null);
  const [pressed, setPressed] = useState<string>();
  useLayoutEffect(() => {
    if (!pressed || !isAnswered) return;
    setPressed(undefined);
    input.current?.closest(".panel")?.querySelector<HTMLElement>(".list")?.focus();
    if (pressed === "Enter") onEnter?.();
  }, [pressed, isAnswered]);
  return (
    <input
      ref={input}
      class="search"
      type="search"
      aria-label={label}
      placeholder="Search: layer 3 query"
      value={value}
      onInput={({ currentTarget }) => (setPressed(undefined), onInput(currentTarget.value))}
      onBlur={() => setPressed(undefined)}
      onKeyDown={(event) => {
        if (event.isComposing || (event.key !== "Enter" && event.key !== "ArrowDown")) return;
        event.preventDefault();
        setPressed(event.key);
      }}
    />
  );
}
