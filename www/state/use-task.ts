// Runs work for a component. New inputs, or the component going away, cancel the work before.
import { useLayoutEffect, useState } from "preact/hooks";
import { sideFileAttempts } from "./side-files";
import { runTask, type Outcome, type Work } from "./tasks";

export interface Task<T> extends Outcome<T> {
  /** The newest value, even if it is for earlier inputs: something to show in the meantime. */
  latest?: T;
  retry: () => void;
}

/** `inputs` is all that `work` depends on, as JSON-like data. Without `work`, nothing runs. */
export function useTask<T>(label: string, work: Work<T> | undefined, inputs: unknown, delayMs = 0): Task<T> {
  const [attempt, setAttempt] = useState(0);
  const [finished, setFinished] = useState<{ key?: string; outcome?: Outcome<T>; latest?: T }>({});
  const key = JSON.stringify([inputs, attempt, sideFileAttempts.value, work !== undefined]);

  // Before painting, so that the worker is at it while the page draws.
  useLayoutEffect(() => {
    if (!work) return;
    const controller = new AbortController();
    let isWanted = true;
    const start = async () => {
      const outcome = await runTask(label, work, controller);
      if (isWanted) setFinished(({ latest }) => ({ key, outcome, latest: outcome.value ?? latest }));
    };
    const timer = delayMs > 0 ? setTimeout(start, delayMs) : void start();
    return () => {
      isWanted = false;
      clearTimeout(timer);
      controller.abort();
    };
  }, [key]);

  return {
    ...(finished.key === key && finished.outcome),
    latest: finished.latest,
    retry: () => setAttempt(attempt + 1),
  };
}
