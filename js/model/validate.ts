import { knownOptions, optional, TASK_OPTIONS } from "../base/arguments.js";
import { type Diagnostic, problemOf } from "../base/errors.js";
import { Task, type TaskOptions } from "../base/task.js";
import * as core from "../engine/generated.js";
import type { ModelHandle } from "./handle.js";

export async function validate(
  model: ModelHandle,
  options?: TaskOptions & { values?: boolean },
): Promise<Diagnostic[]> {
  const readsValues = optional("values", knownOptions(options, [...TASK_OPTIONS, "values"]).values, "boolean") ?? false;
  const found = await model.run(core.validate(model.record, readsValues), Task.start(options, model.byteLength));
  return found.map(({ tensor: tensorId, isError, warning, index, isIntended, error }) => {
    const tensor = model.tensors[tensorId]?.name ?? "";
    return {
      severity: isError ? "error" : "warning",
      ...problemOf(error, tensor),
      code: warning ?? error.code,
      tensor,
      tensorId,
      ...(index === null ? {} : { index }),
      ...(warning === "NON_FINITE" ? { intended: isIntended } : {}),
    };
  });
}
