import { useRef } from "preact/hooks";
import type { OpenModel } from "../state/models";
import { tab } from "../state/session";
import { Shrink } from "./Shrink";

/** Planning loads the writer and reads the weights, so it waits until its tab is first shown. */
export function ShrinkPanel({ model }: { model: OpenModel }) {
  const wasShown = useRef(false);
  wasShown.current ||= tab.value === "shrink";
  return wasShown.current ? <Shrink model={model} /> : null;
}
