// What the page has to say outside any view: the latest notice, side files that cannot be used, and slow work.
import { useEffect } from "preact/hooks";
import { notice } from "../state/notice";
import { model, openModels } from "../state/session";
import { Note } from "../widgets/Note";
import { submitting } from "../widgets/submitting";
import { SideFileNote } from "./SideFileNote";
import { TaskTray } from "./TaskTray";

function TokenBox({ onToken }: { onToken: (token: string) => unknown }) {
  return (
    <form class="controls" onSubmit={submitting(onToken)}>
      <input
        type="password"
        aria-label="Access token"
        placeholder="Access token"
        autocomplete="off"
        pattern="\s*[!-~]+\s*"
        required
      />
      <button class="button primary">Open with token</button>
    </form>
  );
}

export function Notices() {
  const said = notice.value;
  useEffect(() => void (said && !model.value && scrollTo(0, 0)), [said]);
  const promise = "A token is sent to the model's server alone, and is forgotten when you leave this page.";
  return (
    <div class="dock">
      <div class="notices">
        {said && (
          <Note title={said.title} failure={said.failure} lines={[...(said.lines ?? []), said.onToken && promise]}>
            {said.onToken && <TokenBox onToken={said.onToken} />}
            {said.actions?.map(({ text, run }) => (
              <button key={text} class="button" onClick={run}>
                {text}
              </button>
            ))}
            <button class="button" onClick={() => (notice.value = undefined)}>
              Dismiss
            </button>
          </Note>
        )}
        {openModels().map((open) => (
          <SideFileNote key={open.handle} model={open} />
        ))}
      </div>
      <TaskTray />
    </div>
  );
}
