import type { PickedFile } from "../protocol";
import { fromList } from "../state/files";

interface Props {
  text: string;
  isFolder?: boolean;
  isPrimary?: boolean;
  onPick: (files: PickedFile[]) => void;
}

export function FileButton({ text, isFolder, isPrimary, onPick }: Props) {
  return (
    <label class={`button${isPrimary ? " primary" : ""}`}>
      {text}
      <input
        class="visually-hidden"
        type="file"
        multiple
        ref={(input) => void input?.toggleAttribute("webkitdirectory", isFolder === true)}
        onChange={({ currentTarget: input }) => {
          onPick(fromList(input.files ?? []));
          // Otherwise choosing the same file again would not count as a change.
          input.value = "";
        }}
      />
    </label>
  );
}
