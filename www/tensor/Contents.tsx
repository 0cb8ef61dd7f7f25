// Gives each kind of tensor the view that fits it.
import { formatShape } from "../../report/format";
import type { TensorSubject } from "../protocol";
import { product } from "../../report/shapes";
import { hasMagnitude } from "../../report/values";
import { useAnswer } from "../state/use-task";
import { Unfinished } from "../widgets/Note";
import { Explorer, type ExplorerProps } from "./Explorer";
import { Scalar } from "./Scalar";
import { Statistics } from "./Statistics";
import { useFinder } from "./use-finder";

/** Lets the heatmap ask first. */
const AFTER_HEATMAP_MS = 60;

export function Contents(props: ExplorerProps & { subject: TensorSubject }) {
  const { subject, shape, dtype, place: given } = props;
  const count = product(shape);
  const isMeasured = count > 1 && hasMagnitude(dtype);
  const statistics = useAnswer(
    "Computing statistics",
    "statistics",
    isMeasured ? subject : undefined,
    AFTER_HEATMAP_MS,
  );
  const { place, find, goTo } = useFinder(subject, shape, given);
  const { failure } = statistics;

  if (count === 0) return <p class="empty">This tensor is empty: its shape, {formatShape(shape)}, holds no values.</p>;
  if (count === 1) return <Scalar subject={subject} shape={shape} />;
  // A slice can be drawn even where the whole is too large to measure.
  if (failure && failure.code !== "TOO_LARGE") return <Unfinished task={statistics} what="the values" />;
  return (
    <>
      {isMeasured &&
        (statistics.isStopped ? (
          <Unfinished task={statistics} what="the statistics" />
        ) : (
          <Statistics stats={statistics.value} isFloat={dtype.includes("float")} onFind={find} onGoTo={goTo} />
        ))}
      <Explorer key={shape.join()} {...props} place={place} />
    </>
  );
}
