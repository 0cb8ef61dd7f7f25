import type { PickedFile } from "../protocol";
import { receiveFiles, receiveUrl } from "../state/intake";
import { FileButton } from "./FileButton";
import { UrlBox } from "./UrlBox";

const TEXTS = {
  open: { files: "Choose files", folder: "Choose a folder", url: "URL of a model", action: "Open" },
  compare: {
    files: "Choose a second model",
    folder: "Choose its folder",
    url: "URL of a second model",
    action: "Compare",
  },
};

/** The three ways to give a model. */
export function ModelPicker({ purpose, onGiven }: { purpose: keyof typeof TEXTS; onGiven?: () => void }) {
  const texts = TEXTS[purpose];
  const onFiles = (files: PickedFile[]) => (onGiven?.(), receiveFiles(purpose, files));
  return (
    <div class="picker">
      <FileButton text={texts.files} isPrimary onPick={onFiles} />
      <FileButton text={texts.folder} isFolder onPick={onFiles} />
      <UrlBox label={texts.url} action={texts.action} onSubmit={(url) => (onGiven?.(), receiveUrl(purpose, url))} />
    </div>
  );
}
