// What a comparison comes to, shown while no pair is selected.
import { formatBytes, formatCount, formatFigure, formatPercent } from "../../report/format";
import { titleOf } from "../state/session";
import { sideFileProblems } from "../state/side-files";
import { Figure } from "../widgets/Figure";
import { Note, Unfinished } from "../widgets/Note";
import { DepthChart } from "./DepthChart";
import type { ComparisonState } from "./use-comparison";

export function Verdict({ reference, candidate, task }: ComparisonState) {
  if (!task.value)
    return (
      <div class="glance verdict">
        <Unfinished task={task} what="the comparison" />
      </div>
    );
  const { verdict, sections } = task.value;
  const { measured, changed, coverage } = verdict;
  const isWaiting = [reference, candidate].some(({ handle }) => sideFileProblems.value.get(handle)?.length);
  if (isWaiting && measured === 0)
    return (
      <div class="glance verdict">
        <p class="empty">The comparison is waiting for the side files, which hold the weights.</p>
      </div>
    );
  const [firstWarning, ...warnings] = verdict.reasons;
  return (
    <div class="glance verdict">
      <div>
        <h2>{verdict.headline}</h2>
        <p>{verdict.change}</p>
        <p class="facts">
          {titleOf(candidate)} against {titleOf(reference)}
        </p>
      </div>
      <dl class="figures large">
        <Figure label="Coverage" text={formatPercent(coverage)} />
        <Figure label="Identical weights" text={`${formatCount(measured - changed)} of ${formatCount(measured)}`} />
        <Figure label="Reference size" text={formatBytes(verdict.referenceBytes)} />
        <Figure label="Candidate size" text={formatBytes(verdict.candidateBytes)} />
      </dl>
      {firstWarning && <Note title={firstWarning} lines={warnings} />}
      {measured > 0 && <DepthChart sections={sections} candidate={candidate} />}
      <p class="facts">
        Each 6 dB of signal to quantization noise ratio (SQNR) is about one bit of precision. The candidate has{" "}
        {formatFigure(verdict.bitsPerWeight, 3)} bits for each weight. SQNR measures the weights, not the model's
        output: a layer can look fine here and still matter.
      </p>
    </div>
  );
}
