// Checks a whole model.
import type { Diagnostic, TaskOptions } from "onnx-tensors";
import { unravel } from "../../report/shapes";
import { modelOf } from "./models";

/** Errors, then NaN and infinity, then the lesser warnings. */
const rank = ({ severity, code }: Diagnostic) => (severity === "error" ? 0 : code === "NON_FINITE" ? 1 : 2);

export async function check(handle: number, task: TaskOptions) {
  const model = modelOf(handle);
  const diagnostics = await model.validate({ ...task, values: true });
  return diagnostics
    .sort((a, b) => rank(a) - rank(b))
    .map((diagnostic) => {
      const { tensor, tensorId, index, message } = diagnostic;
      const isPlaced = tensorId !== undefined && index !== undefined;
      return {
        ...diagnostic,
        // The list has the name on the line above.
        message: message.replace(`Tensor "${tensor}": `, ""),
        isGrave: rank(diagnostic) < 2,
        place: isPlaced ? unravel(index, model.tensor(tensorId).logicalShape) : undefined,
      };
    });
}
