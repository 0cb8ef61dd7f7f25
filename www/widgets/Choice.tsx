import { useId } from "preact/hooks";

interface Props<T> {
  label: string;
  options: readonly (readonly [value: T, text: string, count?: string])[];
  value: T;
  onChange: (value: T) => void;
}

/** Radio buttons drawn as one segmented switch. */
export function Choice<T>({ label, options, value, onChange }: Props<T>) {
  const name = useId();
  return (
    <div class="choice" role="radiogroup" aria-label={label}>
      {options.map(([option, text, count]) => (
        <label key={text}>
          <input type="radio" name={name} checked={option === value} onChange={() => onChange(option)} />
          <span>
            {text}
            {count && <small> {count}</small>}
          </span>
        </label>
      ))}
    </div>
  );
}
