// Everything about one tensor.
import { useSignal } from "@preact/signals";
import type { TensorInfo } from "onnx-tensors";
import { useLayoutEffect, useState } from "preact/hooks";
import { formatBytes, formatPercent, formatShape, plural } from "../../report/format";
import { consumerText } from "../../report/tensor-facts";
import { isShownUnpacked, toFailure, type TensorKey } from "../protocol";
import { product, type Box } from "../../report/shapes";
import { dtypeOfValues, hasStoredValues, shapeOfValues, whyNoRealValues } from "../../report/values";
import { modelByHandle, secondModel, titleOf } from "../state/session";
import { useAnswer } from "../state/use-task";
import { Note, Unfinished } from "../widgets/Note";
import { Contents } from "./Contents";
import { DetailHeader } from "./DetailHeader";
import { ExportMenu } from "./ExportMenu";
import { Quantization } from "./Quantization";

function factsOf(info: TensorInfo) {
  const { name, label, role, dtype, shape, logicalShape, sparse, external, origin, scope, consumers, producer } = info;
  const [consumer, others] = [consumers[0], consumers.length - 1];
  return [
    name !== label && name !== "" && `stored as ${name}`,
    role !== "weight" && (role === "zeroPoint" ? "zero point" : role),
    dtype ?? "unknown dtype",
    (logicalShape.length === 1 ? "length " : "") + formatShape(logicalShape),
    shape.join() !== logicalShape.join() && `packed as ${formatShape(shape)}`,
    formatBytes(info.byteLength),
    sparse &&
      `sparse: ${plural(sparse.nnz, "entry", "entries")}, ${formatPercent(sparse.nnz / (product(shape) || 1))} filled`,
    external && `in ${external.location}`,
    producer ? `computed by ${consumerText(producer)}` : null,
    origin !== "initializer" && `from ${origin === "constant" ? "a Constant node" : "an attribute"}`,
    scope.length > 0 && `inside ${scope.join(" › ")}`,
    consumer ? `used by ${consumer.node || consumer.opType}${others > 0 ? ` and ${others} more` : ""}` : null,
  ];
}

interface Props {
  tensor: TensorKey;
  place?: readonly number[];
}

function Described({ tensor, place, info }: Props & { info: TensorInfo }) {
  const [wantsStored, setStored] = useState(false);
  const visible = useSignal<Box>();
  useLayoutEffect(() => setStored(false), [place]);
  const [{ problem }, reason] = [info, whyNoRealValues(info)];
  const hasOnlyCodes = hasStoredValues(info) && reason !== undefined;
  const stored = wantsStored || hasOnlyCodes;
  const [subject, shape] = [{ ...tensor, stored }, shapeOfValues(info, stored && !isShownUnpacked(info))];
  const onShow = (box: Box) => void (box.join(";") !== visible.peek()?.join(";") && (visible.value = box));
  const owner = secondModel.value && modelByHandle(tensor.model);

  return (
    <>
      <DetailHeader name={info.label} facts={[...factsOf(info), owner ? `in ${titleOf(owner)}` : null]}>
        {hasStoredValues(info) && <ExportMenu name={info.label} subject={subject} shape={shape} visible={visible} />}
      </DetailHeader>
      {problem && !hasOnlyCodes && <Note title="This tensor cannot be read" failure={toFailure(problem)} />}
      {hasOnlyCodes && <Note title="These are stored codes, not real values" lines={[reason]} />}
      {info.quantization && !hasOnlyCodes && (
        <Quantization tensor={tensor} quantization={info.quantization} stored={stored} onChange={setStored} />
      )}
      {hasStoredValues(info) && (
        <Contents
          subject={subject}
          shape={shape}
          dtype={dtypeOfValues(info, stored)}
          entries={info.sparse?.nnz}
          place={place}
          onShow={onShow}
        />
      )}
    </>
  );
}

export function TensorDetail({ tensor, place }: Props) {
  const task = useAnswer("Reading the tensor", "tensorInfo", tensor);
  return task.latest ? (
    <Described tensor={tensor} place={place} info={task.latest} />
  ) : (
    <Unfinished task={task} what="the tensor" />
  );
}
