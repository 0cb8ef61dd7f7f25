import { optional, optionsOf } from "../base/arguments.js";
import { run } from "../engine/jobs.js";
import { Form } from "../engine/records.js";
import { Task, type TaskOptions } from "../base/task.js";
import { describe, type Diagnostic, inTensor, TensorError } from "../base/errors.js";
import { isOutage } from "../io/scheduler.js";
import { kindById } from "../tensor/dtypes.js";
import { reading } from "../tensor/raw.js";
import { select } from "../tensor/slice.js";
import type { TensorInfo } from "./info.js";
import type { Weights } from "./weights.js";

interface Warning {
  readonly code: string;
  readonly index?: number;
  readonly message: string;
}

/** Throws the tensor's fault if it has one. Of its weights, it reads only what must be unpacked or compared. */
async function inspect(weights: Weights, info: TensorInfo, readsValues: boolean, task: Task): Promise<Warning[]> {
  const { storage, quantized, unreal } = weights.store.entry(info.id);
  const warnings: Warning[] = [];
  const indices = storage?.sparse?.indices && kindById(storage.sparse.indices.dtype).name;
  if (indices && indices !== "int64") {
    warnings.push({
      code: "NARROW_INDICES",
      message: `Its indices are ${indices}. ONNX asks for int64, and some tools refuse others.`,
    });
  }
  if (info.unresolved && !unreal) warnings.push({ code: "UNRESOLVED_QUANTIZATION", message: info.unresolved });
  // The file is sound in that case. It is we who cannot read it.
  const isUnsupported = unreal?.code === "UNSUPPORTED";
  if (isUnsupported) warnings.push(unreal);
  const mounted = await (isUnsupported ? weights.stored(info.id, task) : weights.real(info.id, task, readsValues));
  const { weight, inputs, task: rest } = mounted;
  if (readsValues) {
    const found = await run((core) => core.startTrouble(weight, info.logicalShape as number[]), inputs, [], rest);
    warnings.push(...((found ?? []) as Warning[]));
  } else if (quantized?.isIndexed) {
    await run(reading(weight, select(info.logicalShape, [0]), Form.float32), inputs, [[]], rest);
  }
  return warnings;
}

export async function validate(
  weights: Weights,
  tensors: readonly TensorInfo[],
  options?: TaskOptions & { values?: boolean },
): Promise<Diagnostic[]> {
  const readsValues = optional("values", optionsOf(options).values, "boolean") ?? false;
  const whole = Task.start(
    options,
    tensors.reduce((total, info) => total + info.byteLength, 0),
  );
  weights.store.checkOpen();
  const diagnostics: Diagnostic[] = [];
  for (const [info, task] of whole.split(tensors, (info) => info.byteLength)) {
    await task.pause();
    const about = { tensor: info.name, tensorId: info.id };
    try {
      // Known faults are not thrown, since an exception for each of very many would be slow.
      if (info.problem && weights.store.entry(info.id).broken)
        diagnostics.push({ severity: "error", ...about, ...info.problem });
      else {
        for (const { code, index, message } of await inspect(weights, info, readsValues, task)) {
          const text = describe({ message, tensor: info.name });
          diagnostics.push({
            severity: "warning",
            code,
            ...about,
            ...(index === undefined ? {} : { index }),
            message: text,
          });
        }
      }
    } catch (thrown) {
      task.check();
      const error = inTensor(thrown, info.name);
      // A model file that cannot be read says nothing about this tensor.
      if (!(error instanceof TensorError) || isOutage(thrown)) throw error;
      const severity = error.code === "TOO_LARGE" ? "warning" : "error";
      diagnostics.push({ severity, code: error.code, ...about, message: error.message });
    }
    task.report(1);
  }
  whole.report(1);
  return diagnostics;
}
