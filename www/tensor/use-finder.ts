import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Subject } from "../protocol";
import { wholeBox } from "../../report/shapes";
import { ask } from "../state/client";
import { notice } from "../state/notice";
import { Lane } from "../state/tasks";
import type { Goal, NonFinite } from "../worker/locate";

/** The place to show in a tensor: the one given, until `find` has searched out another. */
export function useFinder(subject: Subject, shape: readonly number[], given?: readonly number[]) {
  const [found, setFound] = useState(given && { index: given, shape });
  const lane = useMemo(() => new Lane(), []);
  /** Where each kind of NaN or infinity was last found. */
  const reached = useRef<Partial<Record<NonFinite, readonly number[]>>>({});
  useLayoutEffect(() => setFound(given && { index: given, shape }), [given]);
  useEffect(() => {
    reached.current = { nan: given, infinity: given };
    return () => lane.cancel();
  }, [JSON.stringify(subject), given]);

  async function find(goal: Exclude<Goal, object>) {
    const isStep = goal !== "magnitude";
    const { value: index, failure } = await lane.run("Searching", (task) =>
      isStep
        ? ask("findNext", { subject, shape, goal, after: reached.current[goal] }, task)
        : ask("locate", { subject, box: wholeBox(shape), goal }, task),
    );
    if (isStep && index) reached.current[goal] = index;
    if (failure) notice.value = { title: "Could not search the tensor", failure };
    if (index) setFound({ index, shape });
  }

  function goTo(index: readonly number[]) {
    lane.cancel();
    // A copy, so that going there again goes back to the place.
    setFound({ index: [...index], shape });
  }

  // Packed values have one shape as stored and another as real.
  return { place: found?.shape.join() === shape.join() ? found.index : undefined, find, goTo };
}
