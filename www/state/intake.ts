// Decides what chosen or dropped files are: a model, the side files of an open one, or those of one to come.
import { plural } from "../../report/format";
import type { ModelSource, PickedFile } from "../protocol";
import { ask } from "./client";
import { opened, type OpenModel } from "./models";
import { notice } from "./notice";
import { compareWith, openModel, openModels, titleOf } from "./session";
import { addedFiles, addSideFiles, isNamedBy } from "./side-files";
import { fileAddress, isShard, sourcesAmong } from "./sources";

/** What a model is wanted for. */
export type Purpose = "open" | "compare";

const SIDE_FILE_NAME = /[._]data(_\d+)?$/i;
const NOT_A_MODEL = ["WRONG_FORMAT", "MALFORMED", "TRUNCATED"];
const KEPT = "Side files are kept until you open or drop their model.";

/** Files that came before their model. Only the next one gets them, since many call theirs model.onnx.data. */
let early: PickedFile[] = [];

/** Tries again a checkpoint's index that did not open for want of its shards. */
let openIncomplete: (() => Promise<void>) | undefined;

async function take(purpose: Purpose, source: ModelSource, siblings: ModelSource[] = []) {
  // Those that come with the model, or lie beside it on its server, are its own.
  if ("main" in source)
    addedFiles.set(
      source,
      early.filter((file) => !source.others.some(({ path }) => isNamedBy(path, file))),
    );
  await (purpose === "open" ? openModel(source, { siblings }) : compareWith(source));
  if (opened.has(source)) early = [];
  openIncomplete = notice.value?.failure?.location ? () => take(purpose, source, siblings) : undefined;
}

export const receiveUrl = (purpose: Purpose, typed: string) => take(purpose, { url: fileAddress(typed) });

/** The open models that lack a side file, and whether they would find one among `files`. */
async function needy(files: PickedFile[]): Promise<{ open: OpenModel; isServed: boolean }[]> {
  const models = openModels().map(async (open) => {
    const problems = await ask("sideFileProblems", open.handle);
    const isServed = problems.some(({ location = "" }) => files.some((file) => isNamedBy(location, file)));
    return problems.length > 0 ? [{ open, isServed }] : [];
  });
  return (await Promise.all(models)).flat();
}

async function keepForLater(purpose: Purpose, files: PickedFile[]) {
  const [main] = files;
  const folder = main?.path.includes("/") && main.path.split("/")[0];
  if (main && files.length === 1 && !folder && !SIDE_FILE_NAME.test(main.path)) {
    // A model can have any name, as those in the Hub's cache do.
    await take(purpose, { main, others: files });
    if (!NOT_A_MODEL.includes(notice.value?.failure?.code ?? "") || !notice.value) return;
    notice.value = { ...notice.value, lines: [KEPT] };
  } else {
    const what = files.length === 1 ? `${main?.path} is` : `These ${plural(files.length, "file")} hold`;
    notice.value = {
      title: folder || !main ? `The folder ${folder ? `${folder} ` : ""}holds no model` : `${what} no model`,
      lines: [`The viewer opens .onnx, .safetensors and .pb files. ${KEPT}`],
    };
  }
  early = [...early, ...files];
}

export async function receiveFiles(purpose: Purpose, files: PickedFile[]) {
  if (openIncomplete && notice.value?.failure?.location && files.every(isShard)) {
    early = [...early, ...files];
    return openIncomplete();
  }
  const sources = sourcesAmong(files);
  const isSideFile = (file: PickedFile) =>
    openModels().some(({ locations }) => locations.some((location) => isNamedBy(location, file)));
  // A checkpoint's shards look like models.
  const bringsModel = sources.some((source) => "main" in source && !isSideFile(source.main));
  const lacking = bringsModel ? [] : await needy(files);
  const served = lacking.filter(({ isServed }) => isServed);
  const [taker] = served.length > 0 || sources.length > 0 ? served : lacking;
  if (served.length > 1) {
    notice.value = {
      title: "Both models lack a side file of this name",
      lines: ["Say whose it is, since the other's would give wrong values."],
      actions: served.map(({ open }) => ({
        text: `It belongs to ${titleOf(open)}`,
        run: () => ((notice.value = undefined), addSideFiles(open, files)),
      })),
    };
  } else if (taker) {
    notice.value = undefined;
    await addSideFiles(taker.open, files);
  } else if (sources[0]) await take(purpose, sources[0], sources);
  else await keepForLater(purpose, files);
}
