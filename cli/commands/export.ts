import path from "node:path";
import type { TaskOptions, TensorInfo } from "onnx-tensors";
import { formatCount, plural } from "../../report/format";
import { product } from "../../report/shapes";
import { hasStoredValues, whyNoRealValues } from "../../report/values";
import { filterOption, subcommand } from "../arguments";
import { Refusal, STORED_HINT } from "../failure";
import { openInput, type Input } from "../input";
import { writeFiles } from "../output-files";
import { withProgress } from "../progress";
import { findTensor, matching, titleOf } from "../tensors";
import { warn } from "../terminal";

const EXTENSIONS = [".npy", ".npz", ".csv"];
/** A sparse tensor of a few bytes can stand for terabytes of zeros. */
const MOST_VALUES_FROM_SPARSE = 2 ** 32;

/** Why a tensor cannot be written as asked, as far as the metadata shows. */
function obstacle(info: TensorInfo, stored: boolean): Refusal | undefined {
  if (info.problem && !hasStoredValues(info)) return new Refusal(info.problem.message);
  const reason = stored ? undefined : whyNoRealValues(info);
  if (reason) return new Refusal(`${titleOf(info)} has no real values. ${reason}`, STORED_HINT);
  const count = product(info.shape);
  if (!info.sparse || count <= MOST_VALUES_FROM_SPARSE) return undefined;
  return new Refusal(`${titleOf(info)} is sparse, and would be ${formatCount(count)} values with its zeros.`);
}

function readable(tensors: TensorInfo[], stored: boolean, mayLeaveOut: boolean): TensorInfo[] {
  return tensors.filter((info) => {
    const refusal = obstacle(info, stored);
    if (!refusal) return true;
    const others = tensors.length > 1 && "--skip-unreadable writes the other tensors.";
    if (!mayLeaveOut || !others) throw new Refusal(refusal.message, [refusal.hint, others].filter(Boolean).join(" "));
    warn(`Left out: ${refusal.message}`, "yellow");
    return false;
  });
}

async function* content(
  { model }: Input,
  tensors: TensorInfo[],
  extension: string,
  options: TaskOptions & { stored: boolean },
): AsyncGenerator<Uint8Array | string> {
  const [first] = tensors;
  if (extension === ".npz" || !first) yield* model.toNpz({ ...options, tensors });
  else if (extension === ".npy") yield* model.toNpy(first, options);
  else yield* (await import("../../report/csv")).tensorCsv(model, first, options);
}

export const exportCommand = subcommand(
  "export",
  "Write a tensor, or all of them, for NumPy or a spreadsheet.",
  "model.onnx dense.weight -o weight.npy",
  "model.onnx -o weights.npz",
)
  .argument("<model>", "a path or a URL")
  .argument("[tensor]", 'a name, a label, or an id such as "#12"; without it, all tensors')
  .requiredOption("-o, --output <file>", "a name that ends in .npy, .npz or .csv")
  .option("--stored", "write the codes of quantized tensors instead of their real values")
  .addOption(filterOption())
  .option("--skip-unreadable", "leave out tensors that are broken or have no real values")
  .action(async (given, name, flags) => {
    const extension = path.extname(flags.output).toLowerCase();
    if (!EXTENSIONS.includes(extension))
      throw new Refusal(`-o must end in .npy, .npz or .csv, but is ${flags.output}.`);
    if (name !== undefined && flags.filter !== undefined) throw new Refusal("Give a tensor or --filter, not both.");
    const input = await openInput(given, flags);
    const chosen = name === undefined ? input.model.tensors.filter(matching(flags.filter)) : [findTensor(input, name)];
    if (chosen.length === 0 && flags.filter !== undefined)
      throw new Refusal(`No tensor of ${input.name} matches --filter.`);
    if (chosen.length !== 1 && extension !== ".npz")
      throw new Refusal(
        `A ${extension} file holds one tensor, but there are ${formatCount(chosen.length)}.`,
        "Name one, or let -o end in .npz.",
      );
    const stored = flags.stored ?? false;
    const tensors = readable(chosen, stored, flags.skipUnreadable ?? false);
    await withProgress("Writing", (task) => {
      const file = { path: flags.output, content: () => content(input, tensors, extension, { ...task, stored }) };
      return writeFiles([file], input);
    });
    warn(`Wrote ${plural(tensors.length, "tensor")} to ${flags.output}.`);
  });
