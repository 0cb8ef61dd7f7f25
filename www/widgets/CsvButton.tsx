import { download, fileName } from "../state/download";
import type { OpenModel } from "../state/models";
import { withoutExtension } from "../state/sources";
import type { Work } from "../state/tasks";

interface Props {
  label: string;
  /** The file is named after this model and `kind`. */
  model: OpenModel;
  kind: string;
  make: Work<Blob>;
}

/** Saves a list. */
export const CsvButton = ({ label, model, kind, make }: Props) => (
  <button
    class="button"
    aria-label={`Export ${label} as CSV`}
    title={`Export ${label} as CSV`}
    onClick={() => download(fileName(withoutExtension(model.name), `-${kind}`, "csv"), make)}
  >
    CSV
  </button>
);
