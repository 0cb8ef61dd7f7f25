import { download, fileName, isRepeatClick } from "../state/download";
import type { OpenModel } from "../state/models";
import { withoutExtension } from "../state/sources";
import type { Work } from "../state/tasks";

interface Props {
  label: string;
  /** The file is named after this model and `kind`. */
  model: OpenModel;
  kind: string;
  /** Absent until there is a list. */
  make?: Work<Blob>;
}

/** Saves a list. */
export const CsvButton = ({ label, model, kind, make }: Props) => (
  <button
    class="button"
    aria-label={`Export ${label} as CSV`}
    title={`Export ${label} as CSV`}
    disabled={!make}
    onClick={(event) =>
      make && !isRepeatClick(event) && download(fileName(withoutExtension(model.name), `-${kind}`, "csv"), make)
    }
  >
    CSV
  </button>
);
