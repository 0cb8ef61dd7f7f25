// Checks a whole model.
import type { Diagnostic, Model, TaskOptions } from "onnx-tensors";
import { displayName, formatBox, plural } from "../../report/format";
import { unravel } from "../../report/shapes";
import { recordsCsv } from "./exports";
import { modelOf } from "./models";

type Problem = ReturnType<typeof toProblem>;

/** Errors and side files, then NaN and infinity, then the lesser warnings, and last the infinity of masks. */
function rank({ severity, code, intended }: Problem): number {
  if (severity === "error" || code === "EXTERNAL_DATA") return 0;
  return intended ? 3 : code === "NON_FINITE" ? 1 : 2;
}

function toProblem(model: Model, { severity, code, tensor, tensorId, index, detail, location, intended }: Diagnostic) {
  const info = tensorId === undefined ? undefined : model.tensor(tensorId);
  return {
    ...{ severity, code, tensor, tensorId, intended },
    label: location ?? displayName(info?.label ?? tensor),
    // The row has the index by axis. A row-major position beside it would look like a second place.
    message: detail.replace(`; the first is at index ${index}`, ""),
    /** The index of the first value concerned. */
    place: info && index !== undefined ? unravel(index, info.logicalShape) : undefined,
  };
}

/** One problem stands for all the tensors that side files keep from being read. */
export async function check(handle: number, task: TaskOptions) {
  const model = modelOf(handle);
  const diagnostics = await model.validate({ ...task, values: true });
  const isOfSideFile = ({ location, severity }: Diagnostic) => location !== undefined && severity === "error";
  const unread = diagnostics.filter(isOfSideFile).map((diagnostic) => toProblem(model, diagnostic));
  const problems = diagnostics.filter((found) => !isOfSideFile(found)).map((found) => toProblem(model, found));
  if (unread[0]) {
    const label = `${plural(unread.length, "tensor")} could not be checked`;
    problems.unshift({ ...unread[0], label, message: "A side file cannot be read." });
  }
  return problems.sort((a, b) => rank(a) - rank(b)).map((problem) => ({ ...problem, isGrave: rank(problem) < 2 }));
}

export function problemsCsv(problems: Problem[]): Blob {
  const records = problems.map(({ tensor, place, ...rest }) => ({
    ...rest,
    name: tensor,
    index: place && formatBox(place),
  }));
  return recordsCsv(records, ["label", "name", "severity", "code", "index", "message"]);
}
