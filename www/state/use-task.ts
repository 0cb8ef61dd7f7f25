// Runs work for a component. New inputs, or the component going away, cancel the work before.
import { useLayoutEffect, useState } from "preact/hooks";
import { ask, type Methods, type Result } from "./client";
import { sideFileAttempts } from "./side-files";
import { runTask, type Outcome, type Work } from "./tasks";

export interface Task<T> extends Outcome<T> {
  /** The newest value, even if it is for earlier inputs: something to show in the meantime. */
  latest?: T;
  /** It failed or was cancelled. */
  isStopped: boolean;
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

  const outcome = finished.key === key ? finished.outcome : undefined;
  const isStopped = Boolean(outcome?.failure ?? outcome?.isCancelled);
  return { ...outcome, latest: finished.latest, isStopped, retry: () => setAttempt(attempt + 1) };
}

/** The task of one call to the worker. Without `argument`, nothing is asked. */
export function useAnswer<Name extends keyof Methods>(
  label: string,
  method: Name,
  argument: Parameters<Methods[Name]>[0] | undefined,
  delayMs?: number,
): Task<Result<Name>> {
  return useTask(label, argument === undefined ? undefined : (task) => ask(method, argument, task), argument, delayMs);
}
