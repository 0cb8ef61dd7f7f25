// Decides what chosen or dropped files are: a model, the side files of an open one, or those of one to come.
import { plural } from "../../report/format";
import { toFailure, type ModelSource, type PickedFile } from "../protocol";
import { WHAT_OPENS } from "./advice";
import { ask } from "./client";
import { opened, watchTurn, type OpenModel } from "./models";
import { notice } from "./notice";
import { areSamples, takeSamples } from "./samples";
import { compareWith, openModel, openModels, titleOf } from "./session";
import { addedFiles, addSideFiles, isNamedBy, looksLikeSideFile } from "./side-files";
import { fileAddress, isShard, sourcesAmong } from "./sources";

/** What files are wanted for. With "run" they may be samples. */
export type Purpose = "open" | "compare" | "run";

const NOT_A_MODEL = ["MALFORMED", "TRUNCATED"];
const DISK_PATH = /^(file:|~|[a-z]:[\\/]|\\\\)/i;
const KEPT = "Side files are kept until you open or drop their model.";

/** Files that came before their model. Only the next one gets them, since many call theirs model.onnx.data. */
let early: PickedFile[] = [];

/** Tries again a checkpoint's index that did not open for want of its shards. */
let openIncomplete: (() => Promise<void>) | undefined;

async function take(purpose: Purpose, source: ModelSource, siblings: ModelSource[] = []) {
  // Those that come with the model, or lie beside it on its server, are its own.
  if ("main" in source) {
    const lacking = early.filter((file) => !source.others.some(({ path }) => isNamedBy(path, file)));
    addedFiles.set(source, lacking);
  }
  await (purpose === "compare" ? compareWith(source) : openModel(source, { siblings }));
  if (opened.has(source)) early = [];
  openIncomplete = notice.value?.failure?.location ? () => take(purpose, source, siblings) : undefined;
}

export async function receiveUrl(purpose: Purpose, typed: string) {
  const url = fileAddress(typed.replace(/^"(.*)"$/, "$1"));
  // Any other path may be one of this site's.
  const isOnDisk = DISK_PATH.test(url);
  if (!isOnDisk) await take(purpose, { url });
  const { status, code } = notice.value?.failure ?? {};
  if (!isOnDisk && (/^https?:/i.test(url) || (status !== 404 && code !== "WRONG_FORMAT"))) return;
  notice.value = {
    title: `${typed} is a path, not a URL`,
    lines: ["A page cannot read your disk by path. Choose the file or drop it here, or give an address with https://."],
  };
}

const names = ({ locations }: OpenModel, files: PickedFile[]) =>
  locations.some((location) => files.some((file) => isNamedBy(location, file)));

/** The open models that have trouble with a side file, and whether they would find one among `files`. */
async function needy(files: PickedFile[]): Promise<{ open: OpenModel; isServed: boolean }[]> {
  const models = openModels().map(async (open) => {
    const problems = await ask("sideFileProblems", open.handle);
    const isServed = problems.some(({ location }) => files.some((file) => isNamedBy(location, file)));
    return problems.length > 0 ? [{ open, isServed }] : [];
  });
  return (await Promise.all(models)).flat();
}

const giveTo = (open: OpenModel, files: PickedFile[], text: string) => ({
  text,
  run() {
    [notice.value, early] = [undefined, early.filter((file) => !files.includes(file))];
    return addSideFiles(open, files);
  },
});

async function keepForLater(purpose: Purpose, files: PickedFile[]) {
  const [main] = files;
  const folder = main?.path.includes("/") && main.path.split("/")[0];
  if (main && files.length === 1 && !folder && !looksLikeSideFile(main)) {
    // A model can have any name, as those in the Hub's cache do.
    await take(purpose, { main, others: files });
    const said = notice.value;
    if (!said?.failure || !NOT_A_MODEL.includes(said.failure.code)) return;
    notice.value = { ...said, lines: [KEPT] };
  } else {
    const what = files.length === 1 ? `${main?.path} is` : `These ${plural(files.length, "file")} hold`;
    notice.value = {
      title: folder || !main ? `The folder ${folder ? `${folder} ` : ""}holds no model` : `${what} no model`,
      lines: [`${WHAT_OPENS} ${KEPT}`],
    };
  }
  early = [...early, ...files];
}

async function sortOut(purpose: Purpose, files: PickedFile[], isLatest: () => boolean) {
  if (purpose === "run" && areSamples(files)) return takeSamples(files);
  if (openIncomplete && notice.value?.failure?.location && files.every(isShard)) {
    early = [...early, ...files];
    return openIncomplete();
  }
  const sources = sourcesAmong(files);
  // A checkpoint's shards look like models.
  const bringsModel = sources.some(
    (source) => "main" in source && !openModels().some((open) => names(open, [source.main])),
  );
  const lacking = bringsModel ? [] : await needy(files);
  if (!isLatest()) return;
  const served = lacking.filter(({ isServed }) => isServed);
  const isMisnamed = served.length === 0 && sources.length === 0 && files.some(looksLikeSideFile);
  const [taker] = isMisnamed ? lacking : served;
  const owners = openModels().filter((open) => names(open, files));
  if (served.length > 1) {
    notice.value = {
      title: "Both models lack a side file of this name",
      lines: ["Say whose it is, since the other's would give wrong values."],
      actions: served.map(({ open }) => giveTo(open, files, `It belongs to ${titleOf(open)}`)),
    };
  } else if (taker) {
    notice.value = undefined;
    await addSideFiles(taker.open, files);
  } else if (sources[0]) await take(purpose, sources[0], sources);
  else if (owners.length > 0) {
    // It may as well belong to a model that is still to come.
    early = [...early, ...files];
    notice.value = {
      title: "A side file of this name is already in use",
      lines: [KEPT],
      actions: owners.map((open) => giveTo(open, files, `Replace that of ${titleOf(open)}`)),
    };
  } else await keepForLater(purpose, files);
}

/** Listing a folder takes time, and whatever is opened meanwhile wins. */
export async function receiveFiles(purpose: Purpose, coming: PickedFile[] | Promise<PickedFile[]>) {
  const isLatest = watchTurn();
  try {
    const files = await coming;
    if (isLatest()) await sortOut(purpose, files, isLatest);
  } catch (error) {
    notice.value = { title: "Could not read the files", failure: toFailure(error) };
  }
}
