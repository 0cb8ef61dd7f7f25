import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Subject } from "../protocol";
import { wholeBox } from "../../report/shapes";
import { ask } from "../state/client";
import type { Trouble } from "../worker/locate";
import { seek, stopSeeking } from "./seek";

/** The place to show in a tensor: the one given, until `find` has searched out another. */
export function useFinder(subject: Subject, shape: readonly number[], given?: readonly number[]) {
  const [found, setFound] = useState(given && { index: given, shape });
  /** Where each kind of trouble was last found. */
  const reached = useRef<Partial<Record<Trouble, readonly number[]>>>({});
  useLayoutEffect(() => setFound(given && { index: given, shape }), [given]);
  useLayoutEffect(() => {
    reached.current = { nan: given, infinity: given, overflow: given };
    return stopSeeking;
  }, [JSON.stringify(subject), given]);

  // A copy, so that going there again goes back to the place.
  const goTo = (index: readonly number[]) => setFound({ index: [...index], shape });

  const find = (goal: Trouble | "magnitude") =>
    goal === "magnitude"
      ? seek((task) => ask("locate", { subject, box: wholeBox(shape), goal }, task), goTo)
      : seek(
          (task) => ask("findNext", { subject, shape, goal, after: reached.current[goal] }, task),
          (index) => goTo((reached.current[goal] = index)),
        );

  // Packed bytes have another shape than their real values.
  return { place: found?.shape.join() === shape.join() ? found.index : undefined, find, goTo };
}
