// What happened to a model's outputs, as lines of a list.
import type { Model } from "onnx-tensors";
import type { OutputComparison } from "onnx-tensors/run";
import { outputText, ruinedOutputs, worstFirst } from "../../report/run";

export interface OutputLine {
  name: string;
  text: string;
  isAlarming: boolean;
}

/** The worst first. */
export function outputLines(comparison: OutputComparison, model: Model): OutputLine[] {
  const ruined = ruinedOutputs(comparison, model);
  return [
    ...comparison.nonFiniteOutputs.map(({ name, sample }) => ({
      name,
      text: `${name}: NaN or infinity, first in sample ${sample + 1}`,
      isAlarming: true,
    })),
    ...worstFirst(comparison).map((output) => ({
      name: output.name,
      text: outputText(output),
      isAlarming: ruined.includes(output),
    })),
    ...comparison.unmeasuredOutputs.map(({ name, reason }) => ({
      name,
      text: `${name}: not measured. ${reason}`,
      isAlarming: false,
    })),
  ];
}
