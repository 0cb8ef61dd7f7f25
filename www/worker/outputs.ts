// What happened to a model's outputs, as lines of a list.
import type { OutputComparison } from "onnx-tensors/run";
import { LEAST_OUTPUT_SQNR, outputText, worstFirst } from "../../report/run";

export interface OutputLine {
  name: string;
  text: string;
  isAlarming: boolean;
}

/** The worst first. */
export const outputLines = (comparison: OutputComparison): OutputLine[] => [
  ...comparison.nonFiniteOutputs.map(({ name, sample }) => ({
    name,
    text: `${name}: NaN or infinity, first in sample ${sample + 1}`,
    isAlarming: true,
  })),
  ...worstFirst(comparison).map((output) => ({
    name: output.name,
    text: outputText(output),
    isAlarming: output.sqnrDb < LEAST_OUTPUT_SQNR,
  })),
  ...comparison.unmeasuredOutputs.map(({ name, reason }) => ({
    name,
    text: `${name}: not measured. ${reason}`,
    isAlarming: false,
  })),
];
