import { useEffect, useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { Subject } from "../protocol";
import { wholeBox } from "../../report/shapes";
import { ask } from "../state/client";
import { notice } from "../state/notice";
import { Lane } from "../state/tasks";
import type { Goal } from "../worker/locate";

/** The place to show in a tensor: the one given, until `find` has searched out another. */
export function useFinder(subject: Subject, shape: readonly number[], given?: readonly number[]) {
  const [found, setFound] = useState(given && { index: given, shape });
  const lane = useMemo(() => new Lane(), []);
  useLayoutEffect(() => setFound(given && { index: given, shape }), [given]);
  useEffect(() => () => lane.cancel(), [JSON.stringify(subject)]);

  async function find(goal: Goal) {
    const { value: index, failure } = await lane.run("Searching", (task) =>
      ask("locate", { subject, box: wholeBox(shape), goal }, task),
    );
    if (failure) notice.value = { title: "Could not search the tensor", failure };
    if (index) setFound({ index, shape });
  }

  // Packed values have one shape as stored and another as real.
  return { place: found?.shape.join() === shape.join() ? found.index : undefined, find };
}
