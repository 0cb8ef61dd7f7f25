import { plural } from "../../report/format";
import { ask, type Result } from "../state/client";
import { download, fileName } from "../state/download";
import type { OpenModel } from "../state/models";
import { withoutExtension } from "../state/sources";

const EXAMPLES = 3;

function remarkOn({ broken, vast, unknown, renamed }: Result<"modelNpz">) {
  const kinds: [string[], string][] = [
    [broken, "left out as broken"],
    [vast, "left out, being sparse and too large with all zeros written"],
    [unknown, "left out for want of real values. The archive of stored values has them"],
    [renamed, "under another key, because a key may neither repeat nor be a path that leaves the folder"],
  ];
  const lines = kinds
    .filter(([names]) => names.length > 0)
    .map(([names, what]) => {
      const examples = `${names.slice(0, EXAMPLES).join(", ")}${names.length > EXAMPLES ? ", …" : "."}`;
      return `${plural(names.length, "tensor")} ${what}: ${examples}`;
    });
  return lines.length > 0 ? { title: "The archive is saved, and differs from the model", lines } : undefined;
}

export function saveNpz({ handle, name }: OpenModel, stored: boolean) {
  return download(fileName(withoutExtension(name), stored ? "-stored" : "", "npz"), async (task) => {
    const made = await ask("modelNpz", { model: handle, stored }, task);
    return { blob: made.blob, remark: remarkOn(made) };
  });
}
