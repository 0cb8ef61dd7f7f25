import type { ComponentChildren } from "preact";
import { useEffect, useRef } from "preact/hooks";

interface Props {
  label: ComponentChildren;
  items?: { text: string; hint?: string; run: () => unknown }[];
  children?: (fold: () => void) => ComponentChildren;
}

/** A button that unfolds into actions. */
export function Menu({ label, items = [], children }: Props) {
  const menu = useRef<HTMLDetailsElement>(null);

  function fold() {
    menu.current?.removeAttribute("open");
    menu.current?.querySelector("summary")?.focus();
  }

  useEffect(() => {
    const foldIfOutside = ({ target }: Event) =>
      menu.current?.contains(target as Node) || menu.current?.removeAttribute("open");
    const events = ["pointerdown", "focusin"];
    events.forEach((type) => document.addEventListener(type, foldIfOutside));
    return () => events.forEach((type) => document.removeEventListener(type, foldIfOutside));
  }, []);

  return (
    <details class="menu" ref={menu} onKeyDown={({ key }) => key === "Escape" && fold()}>
      <summary class="button">{label}</summary>
      <div class="menu-items">
        {children?.(fold)}
        {items.map(({ text, hint, run }) => (
          <button key={text} onClick={() => (fold(), run())}>
            {text}
            {hint && <small>{hint}</small>}
          </button>
        ))}
      </div>
    </details>
  );
}
