import { useEffect } from "preact/hooks";
import { plural } from "../../report/format";
import { grouped } from "../../report/lists";
import type { Failure } from "../protocol";
import { adviceOn, isAbsent } from "../state/advice";
import type { OpenModel } from "../state/models";
import { titleOf } from "../state/session";
import {
  acceptSideFiles,
  addedFiles,
  addSideFiles,
  isNamedBy,
  looksLikeSideFile,
  retrySideFiles,
  sideFileProblems,
} from "../state/side-files";
import { useAnswer } from "../state/use-task";
import { FileButton } from "../widgets/FileButton";
import { Note, Stopped, TryAgain } from "../widgets/Note";

const MOST_NAMED = 4;

const some = (names: string[]) => names.slice(0, MOST_NAMED).join(", ") + (names.length > MOST_NAMED ? ", …" : "");

/** Files that look meant for this model, but that it does not name. */
function strays({ source, locations }: OpenModel): string[] {
  const others = "main" in source ? source.others : [];
  const unnamed = [...others, ...(addedFiles.get(source) ?? [])].filter(
    (file) => looksLikeSideFile(file) && !locations.some((location) => isNamedBy(location, file)),
  );
  return [...new Set(unnamed.map(({ file }) => file.name))];
}

/** One line for each cause, however many files have it. */
const linesOf = (problems: Failure[]): string[] =>
  grouped(problems, (problem) => Object.values(adviceOn(problem)).join(" ").trim())
    .slice(0, MOST_NAMED)
    .map(([advice, alike]) => `${some(alike.map(({ location = "" }) => location))}: ${advice}`);

/** Says once why a model's side files cannot be used. */
export function SideFileNote({ model }: { model: OpenModel }) {
  const { handle, source, locations } = model;
  const task = useAnswer("Looking for side files", "sideFileProblems", locations.length > 0 ? handle : undefined);
  const problems = task.latest;
  useEffect(() => {
    const tell = (told: Failure[]) =>
      void (sideFileProblems.value = new Map(sideFileProblems.peek()).set(handle, told));
    tell(problems ?? []);
    return () => tell([]);
  }, [problems]);
  const isRefused = problems?.some(({ isAccepted }) => isAccepted === false);
  // A server's file is looked at only after its model is shown, so something may have been read from it.
  useEffect(() => void (isRefused && "url" in source && retrySideFiles()), [isRefused]);
  if (!problems?.length) return task.failure ? <Stopped task={task} what="the side files" /> : null;
  const misnamed = problems.some(isAbsent) ? strays(model) : [];
  const title = problems.every(({ isAccepted }) => isAccepted)
    ? `The values of ${titleOf(model)} may be wrong`
    : `${titleOf(model)} needs ${plural(problems.length, "side file")}`;
  const hint = `You gave ${some(misnamed)}, but the name must be the one that the model asks for. Rename it if it is that file.`;
  return (
    <Note title={title} lines={[...linesOf(problems), misnamed.length > 0 ? hint : undefined]}>
      {"url" in source && <TryAgain onClick={retrySideFiles} />}
      <FileButton text="Add side files" onPick={(files) => addSideFiles(model, files)} />
      {isRefused && (
        <button class="button" onClick={() => acceptSideFiles(handle)}>
          Use it anyway
        </button>
      )}
    </Note>
  );
}
