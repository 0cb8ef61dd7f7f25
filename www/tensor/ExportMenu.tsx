import type { ReadonlySignal } from "@preact/signals";
import { formatBox } from "../../report/format";
import type { TensorSubject } from "../protocol";
import { wholeBox, type Box } from "../../report/shapes";
import { ask } from "../state/client";
import { download } from "../state/download";
import { Menu } from "../widgets/Menu";

interface Props {
  name: string;
  subject: TensorSubject;
  shape: readonly number[];
  visible: ReadonlySignal<Box | undefined>;
}

export function ExportMenu({ name, subject, shape, visible: { value: visible } }: Props) {
  const items = (what: string, stem: string, box: Box, hint?: string) => [
    {
      text: `${what} as .npy`,
      hint,
      run: () => download(stem, "npy", (task) => ask("tensorNpy", { subject, box }, task)),
    },
    {
      text: `${what} as CSV`,
      hint,
      run: () => download(stem, "csv", (task) => ask("tensorCsv", { subject, box }, task)),
    },
  ];
  const slice = visible
    ? items("Visible slice", `${name}_${formatBox(visible).slice(1).replaceAll(":", "-")}`, visible, formatBox(visible))
    : [];
  return <Menu label="Export" items={[...items("Tensor", name, wholeBox(shape)), ...slice]} />;
}
