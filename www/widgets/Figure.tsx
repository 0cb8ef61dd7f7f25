interface Props {
  label: string;
  text: string;
  isAlarming?: boolean;
  /** Shows where the value lies. */
  onFind?: () => void;
  /** What `onFind` does. */
  hint?: string;
}

/** One labelled number, inside a `<dl class="figures">`. */
export function Figure({ label, text, isAlarming, onFind, hint = "show where" }: Props) {
  return (
    <div class={isAlarming ? "alarming" : undefined}>
      <dt>{label}</dt>
      <dd>
        {onFind ? (
          <button class="link" title={`Click to ${hint}`} aria-label={`${label} ${text}: ${hint}`} onClick={onFind}>
            {text}
          </button>
        ) : (
          text
        )}
      </dd>
    </div>
  );
}
