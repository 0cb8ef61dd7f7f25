import type { PickedFile } from "../protocol";
import { FileButton } from "./FileButton";
import { UrlBox } from "./UrlBox";

interface Props {
  texts: Record<"files" | "folder" | "url" | "action", string>;
  onFiles: (files: PickedFile[]) => unknown;
  onUrl: (url: string) => unknown;
}

/** The three ways to give a model. */
export function ModelPicker({ texts, onFiles, onUrl }: Props) {
  return (
    <div class="picker">
      <FileButton text={texts.files} isPrimary onPick={onFiles} />
      <FileButton text={texts.folder} isFolder onPick={onFiles} />
      <UrlBox label={texts.url} action={texts.action} onSubmit={onUrl} />
    </div>
  );
}
