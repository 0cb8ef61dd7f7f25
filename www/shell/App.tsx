import { Workspace } from "../model/Workspace";
import { model } from "../state/session";
import { DropZone } from "./DropZone";
import { Header } from "./Header";
import { Notices } from "./Notices";
import { TaskTray } from "./TaskTray";
import { Welcome } from "./Welcome";

export function App() {
  return (
    <>
      <Header />
      <main>
        <Notices />
        {model.value ? <Workspace key={model.value.handle} model={model.value} /> : <Welcome />}
        <TaskTray />
        <DropZone />
      </main>
    </>
  );
}
