// Searches for a place in the tensor on screen. There is one search at a time, and a later action ends it.
import { notice } from "../state/notice";
import { Lane, type Work } from "../state/tasks";

const lane = new Lane();
let willMoveView = false;

/** `movesView` says that `go` also zooms or scrolls to the place. */
export async function seek(search: Work<number[]>, go: (index: number[]) => void, movesView = true) {
  willMoveView = movesView;
  const { value, failure } = await lane.run("Searching", search);
  if (failure) notice.value = { title: "Could not search the tensor", failure };
  if (value) go(value);
}

/** For when the user has chosen a place. */
export const stopSeeking = () => lane.cancel();

/** For when the user has zoomed or panned. */
export const keepView = () => void (willMoveView && lane.cancel());
