// Everything about one tensor.
import { useSignal } from "@preact/signals";
import type { TensorInfo } from "onnx-tensors";
import { useLayoutEffect, useState } from "preact/hooks";
import { formatBytes, formatPercent, formatShape, plural } from "../../report/format";
import type { TensorKey } from "../protocol";
import { product, type Box } from "../../report/shapes";
import { ask, type Result } from "../state/client";
import { modelByHandle, secondModel } from "../state/session";
import { useTask } from "../state/use-task";
import { FailureNote, Unfinished } from "../widgets/FailureNote";
import { Contents } from "./Contents";
import { DetailHeader } from "./DetailHeader";
import { ExportMenu } from "./ExportMenu";
import { Quantization } from "./Quantization";

const CONSUMERS_NAMED = 2;

function factsOf(
  { dtype, shape, logicalShape, byteLength, sparse, external, origin, scope }: TensorInfo,
  consumers: string[],
) {
  const unnamed = consumers.length - CONSUMERS_NAMED;
  return [
    dtype ?? "unknown dtype",
    (shape.length === 1 ? "length " : "") +
      formatShape(shape) +
      (shape.join() === logicalShape.join() ? "" : `, unpacking to ${formatShape(logicalShape)}`),
    formatBytes(byteLength),
    sparse &&
      `sparse: ${plural(sparse.nnz, "entry", "entries")}, ${formatPercent(sparse.nnz / (product(shape) || 1))} filled`,
    external && `in ${external.location}`,
    origin !== "initializer" && origin,
    scope.length > 0 && `inside ${scope.join(" › ")}`,
    consumers.length > 0 &&
      `used by ${consumers.slice(0, CONSUMERS_NAMED).join(", ")}${unnamed > 0 ? ` and ${unnamed} more` : ""}`,
  ];
}

interface Props {
  tensor: TensorKey;
  place?: readonly number[];
}

function Described({
  tensor,
  place,
  description: { info, consumers, quantization },
}: Props & { description: Result<"describe"> }) {
  const [stored, setStored] = useState(false);
  const visible = useSignal<Box>();
  useLayoutEffect(() => setStored(false), [place]);
  // The stored values outlast a fault in their quantization.
  const hasOnlyStored =
    info.problem?.code === "INVALID_QUANTIZATION" || (info.problem?.code === "UNSUPPORTED" && info.dtype !== null);
  const subject = { ...tensor, stored: stored || hasOnlyStored };
  const shape = subject.stored ? info.shape : info.logicalShape;
  const dtype = quantization && !subject.stored ? "float32" : info.dtype;
  const isReadable = dtype !== null && (!info.problem || hasOnlyStored);
  const onShow = (box: Box) => void (box.join(";") !== visible.peek()?.join(";") && (visible.value = box));
  const owner = secondModel.value !== undefined && `from ${modelByHandle(tensor.model)?.name}`;

  return (
    <>
      <DetailHeader name={info.name} facts={[...factsOf(info, consumers), owner]}>
        {isReadable && <ExportMenu name={info.name} subject={subject} shape={shape} visible={visible} />}
      </DetailHeader>
      {info.problem && (
        <FailureNote
          title={hasOnlyStored ? "Its real values are unknown" : "This tensor cannot be read"}
          failure={info.problem}
        />
      )}
      {quantization && !info.problem && (
        <Quantization model={tensor.model} words={quantization} stored={stored} onChange={setStored} />
      )}
      {isReadable && (
        <Contents
          subject={subject}
          shape={shape}
          dtype={dtype}
          entries={info.sparse?.nnz}
          place={place}
          onShow={onShow}
        />
      )}
    </>
  );
}

export function TensorDetail({ tensor, place }: Props) {
  const task = useTask("Reading the scales", (options) => ask("describe", tensor, options), tensor);
  return task.latest ? (
    <Described tensor={tensor} place={place} description={task.latest} />
  ) : (
    <Unfinished task={task} what="the tensor" />
  );
}
