import type { Result } from "../state/client";
import { selectTensor } from "../state/session";
import { Choice } from "../widgets/Choice";

interface Props {
  model: number;
  words: NonNullable<Result<"describe">["quantization"]>;
  stored: boolean;
  onChange: (stored: boolean) => void;
}

export function Quantization({ model, words, stored, onChange }: Props) {
  return (
    <section class="quantization" aria-label="Quantization">
      <div>
        <p>{words.sentence}</p>
        <p class="parameters">
          {words.parameters.map(({ label, text, id }, position) => (
            <span key={position}>
              <span class="muted">{label} </span>
              {id === undefined ? (
                text
              ) : (
                <button class="link" title="Open this tensor" onClick={() => selectTensor({ model, id })}>
                  {text}
                </button>
              )}{" "}
            </span>
          ))}
          <span class="muted formula">{words.formula}</span>
        </p>
      </div>
      <Choice
        label="Values shown"
        options={[
          [false, "Real"],
          [true, "Stored"],
        ]}
        value={stored}
        onChange={onChange}
      />
    </section>
  );
}
