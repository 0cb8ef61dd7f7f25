import type { TargetedEvent } from "preact";

/** A form's handler, which gives the text of its one field. */
export const submitting = (onText: (text: string) => unknown) => (event: TargetedEvent<HTMLFormElement>) => {
  event.preventDefault();
  onText(event.currentTarget.querySelector("input")?.value.trim() ?? "");
};
