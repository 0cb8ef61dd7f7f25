import { slowTasks } from "../state/tasks";

/** The progress of whatever is taking long, each with a way to cancel it. */
export function TaskTray() {
  return (
    <div class="tray" aria-live="polite">
      {slowTasks.value.map(({ id, label, share, cancel }) => (
        <div key={id} class="task" role="group" aria-label={label}>
          <span>{label}</span>
          <progress aria-label={label} value={share.value} />
          <button class="button" onClick={cancel}>
            Cancel
          </button>
        </div>
      ))}
    </div>
  );
}
