// Gives each kind of tensor the view that fits it.
import type { DType, TaskOptions } from "onnx-tensors";
import { formatShape } from "../../report/format";
import type { TensorSubject } from "../protocol";
import { product, type Box } from "../../report/shapes";
import { hasMagnitude } from "../../report/values";
import { ask } from "../state/client";
import { useTask } from "../state/use-task";
import { Unfinished } from "../widgets/Note";
import { Explorer } from "./Explorer";
import { Scalar } from "./Scalar";
import { Statistics } from "./Statistics";
import { useFinder } from "./use-finder";

/** Lets the heatmap ask first. */
const AFTER_HEATMAP_MS = 60;

interface Props {
  subject: TensorSubject;
  shape: readonly number[];
  dtype: DType;
  entries?: number;
  place?: readonly number[];
  onShow: (visible: Box) => void;
}

export function Contents({ subject, shape, dtype, entries, place: given, onShow }: Props) {
  const count = product(shape);
  const measure =
    count > 1 && hasMagnitude(dtype) ? (task: TaskOptions) => ask("statistics", subject, task) : undefined;
  const statistics = useTask("Computing statistics", measure, subject, AFTER_HEATMAP_MS);
  const { place, find, goTo } = useFinder(subject, shape, given);
  const { failure } = statistics;

  if (count === 0) return <p class="empty">This tensor is empty: its shape, {formatShape(shape)}, holds no values.</p>;
  if (count === 1) return <Scalar subject={subject} shape={shape} />;
  // A slice can be drawn even where the whole is too large to measure.
  if (failure && failure.code !== "TOO_LARGE") return <Unfinished task={statistics} what="the values" />;
  return (
    <>
      {measure &&
        (failure || statistics.isCancelled ? (
          <Unfinished task={statistics} what="the statistics" />
        ) : (
          <Statistics stats={statistics.value} isFloat={dtype.includes("float")} onFind={find} onGoTo={goTo} />
        ))}
      <Explorer
        key={shape.join()}
        subject={subject}
        shape={shape}
        dtype={dtype}
        entries={entries}
        place={place}
        onShow={onShow}
      />
    </>
  );
}
