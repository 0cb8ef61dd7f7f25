// What a rewrite changes and leaves, in a few lines.
import { TensorError, type TensorInfo } from "onnx-tensors";
import type { Calibration, Draft } from "onnx-tensors/write";
import { formatBytes, plural } from "./format";
import { grouped, sum } from "./lists";

const bytesOf = (parts: readonly { byteLength: number }[]): number => sum(parts, ({ byteLength }) => byteLength);

const bytesBefore = (weights: readonly { tensor: TensorInfo }[]): number =>
  bytesOf(weights.map(({ tensor }) => tensor));

export const draftBytes = ({ files }: Pick<Draft, "files">): number => bytesOf(files);

/** float16 and int8 are rounded in the same way with samples as without. `formats` are all that were asked for. */
export const gainsByCalibration = (hasSizeLimit: boolean, formats: readonly unknown[]): boolean =>
  hasSizeLimit || formats.includes("int4");

/** One line for each format. */
export const changeLines = ({ changed }: Draft): string[] =>
  grouped(changed, ({ format }) => format).map(
    ([format, weights]) =>
      `${plural(weights.length, "weight")} to ${format}: ${formatBytes(bytesBefore(weights))} → ${formatBytes(bytesOf(weights))}`,
  );

/** One line for each reason, those that keep most bytes first. */
export const skipLines = ({ skipped }: Draft): string[] =>
  grouped(skipped, ({ reason }) => reason)
    .sort(([, a], [, b]) => bytesBefore(b) - bytesBefore(a))
    .map(
      ([reason, weights]) =>
        `${plural(weights.length, "weight")} left (${formatBytes(bytesBefore(weights))}): ${reason}`,
    );

/** One line for each reason why weights in int4 did not get the whole of calibration. */
export function calibrationLines({ changed }: Draft, calibration: Calibration | undefined): string[] {
  const inInt4 = new Set(changed.filter(({ format }) => format === "int4").map(({ tensor }) => tensor.id));
  const lesser = calibration?.weights.filter(({ tensor, method }) => method !== "gptq" && inInt4.has(tensor.id));
  return grouped(
    lesser ?? [],
    ({ method, reason }) =>
      `${method === "diagonal" ? "calibrated by the diagonal alone" : "not calibrated"}: ${reason}`,
  ).map(([text, weights]) => `${plural(weights.length, "weight")} ${text}`);
}

/** transformers.js loads side files only if it is told how many there are. */
export const sideFileLines = ({ files: [model, ...sideFiles] }: Draft): string[] =>
  sideFiles[0]?.name === `${model?.name}_data`
    ? [`transformers.js needs the option use_external_data_format: ${sideFiles.length}.`]
    : [];

/** The least size, if the rewrite failed because `maxBytes` is below it. Any other error is thrown again. */
export function leastBytesOf(error: unknown, maxBytes?: number): number {
  if (error instanceof TensorError && error.code === "TOO_LARGE" && error.expected && error.found === maxBytes)
    return error.expected;
  throw error;
}
