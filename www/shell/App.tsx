import { useEffect } from "preact/hooks";
import { MissingFiles } from "../model/MissingFiles";
import { Workspace } from "../model/Workspace";
import { notice } from "../state/notice";
import { model, openModels } from "../state/session";
import { FailureNote } from "../widgets/FailureNote";
import { DropZone } from "./DropZone";
import { Header } from "./Header";
import { TaskTray } from "./TaskTray";
import { Welcome } from "./Welcome";

export function App() {
  useEffect(() => void (notice.value && scrollTo(0, 0)), [notice.value]);
  return (
    <>
      <Header />
      <main>
        <div class="notices">
          {notice.value && (
            <FailureNote {...notice.value}>
              <button class="button" onClick={() => (notice.value = undefined)}>
                Dismiss
              </button>
            </FailureNote>
          )}
          {openModels().map((open) => (
            <MissingFiles key={open.handle} model={open} />
          ))}
        </div>
        {model.value ? <Workspace key={model.value.handle} model={model.value} /> : <Welcome />}
        <TaskTray />
        <DropZone />
      </main>
    </>
  );
}
