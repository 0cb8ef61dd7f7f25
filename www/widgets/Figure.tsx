interface Props {
  label: string;
  text: string;
  isAlarming?: boolean;
  /** Shows where the value lies. */
  onFind?: () => void;
}

/** One labelled number, inside a `<dl class="figures">`. */
export function Figure({ label, text, isAlarming, onFind }: Props) {
  return (
    <div class={isAlarming ? "alarming" : undefined}>
      <dt>{label}</dt>
      <dd>
        {onFind ? (
          <button class="link" title="Show where" aria-label={`${label} ${text}: show where`} onClick={onFind}>
            {text}
          </button>
        ) : (
          text
        )}
      </dd>
    </div>
  );
}
