import type { Subject } from "../protocol";
import { useAnswer } from "../state/use-task";

/** For a readout: the scale and the zero point of one stored code. Nothing for other values. */
export function CodeParameters({ subject, index }: { subject: Subject; index: readonly number[] }) {
  const code = "id" in subject && subject.stored ? { tensor: subject, index } : undefined;
  const { value, failure } = useAnswer("Reading a scale", "codeParameters", code);
  if (failure) return <span class="invalid"> Could not read its scale.</span>;
  return value ? <span class="muted">{` with scale ${value.scale} and zero point ${value.zeroPoint}`}</span> : null;
}
