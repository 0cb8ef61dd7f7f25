// A whole model as a NumPy archive, with an account of how it differs from the model.
import type { TaskOptions, TensorInfo } from "onnx-tensors";
import { hasStoredValues, whyNoRealValues } from "../../report/values";
import { blobOf, isTooSparse } from "./exports";
import { modelOf } from "./models";

function omission(info: TensorInfo, stored: boolean) {
  if (!hasStoredValues(info)) return "broken";
  if (isTooSparse(info, info.shape)) return "vast";
  return whyNoRealValues(info) !== undefined && !stored ? "unknown" : undefined;
}

export async function modelNpz({ model: handle, stored }: { model: number; stored: boolean }, task: TaskOptions) {
  const model = modelOf(handle);
  const leftOut = (why: ReturnType<typeof omission>) => model.tensors.filter((info) => omission(info, stored) === why);
  const names = (infos: TensorInfo[]) => infos.map(({ name }) => name);
  const tensors = leftOut(undefined);
  const archive = model.toNpz({ ...task, stored, tensors });
  return {
    blob: await blobOf(archive),
    broken: names(leftOut("broken")),
    vast: names(leftOut("vast")),
    unknown: names(leftOut("unknown")),
    renamed: [...archive.keys].flatMap(([{ name }, key]) => (key === name ? [] : [`${name} as ${key}`])),
  };
}
