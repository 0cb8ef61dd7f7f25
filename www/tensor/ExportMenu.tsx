import type { ReadonlySignal } from "@preact/signals";
import { formatBox } from "../../report/format";
import type { TensorSubject } from "../protocol";
import { wholeBox, type Box } from "../../report/shapes";
import { ask } from "../state/client";
import { download, fileName } from "../state/download";
import { Menu } from "../widgets/Menu";

interface Props {
  name: string;
  /** The values are a quantizer's codes, which the file's name says. */
  isCodes: boolean;
  subject: TensorSubject;
  shape: readonly number[];
  visible: ReadonlySignal<Box | undefined>;
}

export function ExportMenu({ name, isCodes, subject, shape, visible: { value: visible } }: Props) {
  const file = (part: string, extension: string) => fileName(name, `${isCodes ? "-stored" : ""}${part}`, extension);
  const items = (what: string, part: string, box: Box, hint?: string) => [
    {
      text: `${what} as .npy`,
      hint,
      run: () => download(file(part, "npy"), (task) => ask("tensorNpy", { subject, box }, task)),
    },
    {
      text: `${what} as CSV`,
      hint,
      run: () => download(file(part, "csv"), (task) => ask("tensorCsv", { subject, box }, task)),
    },
  ];
  const slice = visible
    ? items("Visible slice", `_${visible.join("_").replaceAll(",", "-")}`, visible, formatBox(visible))
    : [];
  return <Menu label="Export" items={[...items("Tensor", "", wholeBox(shape)), ...slice]} />;
}
