// Says what happened and what to do about it.
import type { ComponentChildren } from "preact";
import type { Failure } from "../protocol";
import { adviceOn, mayPass } from "../state/advice";
import { isToldOf } from "../state/side-files";
import type { Task } from "../state/use-task";

interface Props {
  title: string;
  /** Without one it is a warning. */
  failure?: Failure;
  lines?: readonly (string | undefined)[];
  children?: ComponentChildren;
}

export function Note({ title, failure, lines = [], children }: Props) {
  const { cause, remedy } = failure ? adviceOn(failure) : {};
  return (
    <div class={`note ${failure ? "failure" : "warning"}`} role="alert">
      <div>
        <strong>{title}</strong>
        {[failure?.location ? `${failure.location}: ${cause}` : cause, remedy, ...lines].filter(Boolean).map((line) => (
          <p key={line}>{line}</p>
        ))}
      </div>
      {children && <div class="controls">{children}</div>}
    </div>
  );
}

export const TryAgain = ({ onClick }: { onClick: () => void }) => (
  <button class="button" onClick={onClick}>
    Try again
  </button>
);

/** Says so if a task failed or was cancelled. */
export const Stopped = ({ task, what }: { task: Task<unknown>; what: string }) =>
  task.isStopped ? <Unfinished task={task} what={what} /> : null;

/** Stands in for a task's result until there is one. */
export function Unfinished({ task, what }: { task: Task<unknown>; what: string }) {
  if (task.failure && isToldOf(task.failure))
    return <p class="empty">Waiting for {task.failure.location}, which holds the weights.</p>;
  if (task.failure)
    return (
      <Note title={`Could not get ${what}`} failure={task.failure}>
        {mayPass(task.failure) && <TryAgain onClick={task.retry} />}
      </Note>
    );
  if (task.isCancelled)
    return (
      <div class="note">
        <p>Cancelled before getting {what}.</p>
        <TryAgain onClick={task.retry} />
      </div>
    );
  return task.value === undefined ? <p class="waiting">Getting {what}…</p> : null;
}
