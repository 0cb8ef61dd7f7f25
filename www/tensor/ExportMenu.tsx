import type { ReadonlySignal } from "@preact/signals";
import { formatBox } from "../../report/format";
import type { TensorSubject } from "../protocol";
import { wholeBox, type Box } from "../../report/shapes";
import { ask } from "../state/client";
import { download, fileName } from "../state/download";
import { Menu } from "../widgets/Menu";

const KINDS = [
  { text: ".npy", extension: "npy", method: "tensorNpy" },
  { text: "CSV", extension: "csv", method: "tensorCsv" },
] as const;

interface Props {
  name: string;
  subject: TensorSubject;
  shape: readonly number[];
  visible: ReadonlySignal<Box | undefined>;
}

export function ExportMenu({ name, subject, shape, visible: { value: visible } }: Props) {
  const file = (part: string, extension: string) =>
    fileName(name, `${subject.stored ? "-stored" : ""}${part}`, extension);
  const items = (what: string, part: string, box: Box, hint?: string) =>
    KINDS.map(({ text, extension, method }) => ({
      text: `${what} as ${text}`,
      hint,
      run: () => download(file(part, extension), (task) => ask(method, { subject, box }, task)),
    }));
  const slice = visible
    ? items("Visible slice", `_${visible.join("_").replaceAll(",", "-")}`, visible, formatBox(visible))
    : [];
  return <Menu label="Export" items={[...items("Tensor", "", wholeBox(shape)), ...slice]} />;
}
