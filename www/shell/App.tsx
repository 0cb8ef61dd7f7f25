import { Workspace } from "../model/Workspace";
import { model } from "../state/session";
import { DropZone } from "./DropZone";
import { Header } from "./Header";
import { Notices } from "./Notices";
import { Welcome } from "./Welcome";

export function App() {
  return (
    <>
      <Header />
      <main>
        {model.value ? (
          <Workspace key={model.value.handle} model={model.value} />
        ) : (
          <>
            <Notices />
            <Welcome />
          </>
        )}
        <DropZone />
      </main>
    </>
  );
}
