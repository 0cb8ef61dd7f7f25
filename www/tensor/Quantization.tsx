// How a tensor is quantized, in plain words, and the switch between its real and stored values.
import type { QuantizationInfo } from "onnx-tensors";
import { schemeSentence } from "../../report/tensor-facts";
import type { TensorKey } from "../protocol";
import { selectTensor } from "../state/session";
import { useAnswer } from "../state/use-task";
import { Choice } from "../widgets/Choice";

interface Props {
  tensor: TensorKey;
  quantization: QuantizationInfo;
  stored: boolean;
  onChange: (stored: boolean) => void;
}

export function Quantization({ tensor, quantization, stored, onChange }: Props) {
  const task = useAnswer("Reading the scales", "quantizationParameters", tensor);
  const { scheme } = quantization;
  const formula = `real = ${scheme === "linear" ? "(stored − zero point)" : `${scheme} table[stored]`} × scale`;
  return (
    <section class="quantization" aria-label="Quantization" aria-busy={!task.value && !task.isStopped}>
      <div>
        <p title={formula}>{schemeSentence(quantization)}</p>
        <p class="parameters">
          {task.isStopped && (
            <button class="link" onClick={task.retry}>
              The scales were not read. Try again
            </button>
          )}
          {task.value?.map(({ label, text, id }, position) => (
            <span key={position}>
              <span class="muted">{label} </span>
              {id === undefined ? (
                text
              ) : (
                <button class="link" title="Open this tensor" onClick={() => selectTensor({ ...tensor, id })}>
                  {text}
                </button>
              )}{" "}
            </span>
          ))}
        </p>
      </div>
      <Choice
        label="Values shown"
        options={[
          [false, "Real"],
          [true, "Stored"],
        ]}
        value={stored}
        onChange={onChange}
      />
    </section>
  );
}
