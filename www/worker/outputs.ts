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
  const line = (name: string, what: string, isAlarming: boolean) => ({ name, text: `${name}: ${what}`, isAlarming });
  return [
    ...comparison.nonFiniteOutputs.map(({ name, sample }) =>
      line(name, `NaN or infinity, first in sample ${sample}`, true),
    ),
    ...worstFirst(comparison).map((each) => ({
      name: each.name,
      text: outputText(each),
      isAlarming: ruined.includes(each),
    })),
    ...comparison.unmeasuredOutputs.map(({ name, reason }) => line(name, `not measured. ${reason}`, false)),
  ];
}
