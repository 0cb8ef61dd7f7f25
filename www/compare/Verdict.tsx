// What a comparison comes to, shown while no pair is selected.
import { formatBytes, formatCount, formatFigure } from "../../report/format";
import { selectPair, titleOf } from "../state/session";
import { sideFileProblems } from "../state/side-files";
import { Figure } from "../widgets/Figure";
import { Unfinished } from "../widgets/Note";
import { SqnrChart } from "../widgets/SqnrChart";
import { Reasons } from "./Reasons";
import type { ComparisonState } from "./use-comparison";

export function Verdict({ reference, candidate, task }: ComparisonState) {
  if (!task.value)
    return (
      <div class="glance answer">
        <Unfinished task={task} what="the comparison" />
      </div>
    );
  const { verdict, sections } = task.value;
  const { measured, changed, coveragePercent } = verdict;
  const isWaiting = [reference, candidate].some(({ handle }) => sideFileProblems.value.get(handle)?.length);
  if (isWaiting && measured === 0)
    return (
      <div class="glance answer">
        <p class="empty">The comparison is waiting for the side files, which hold the weights.</p>
      </div>
    );
  const isShort = verdict.findings.some(({ kind }) => kind === "coverage");
  return (
    <div class="glance answer">
      <div>
        <h2 class={`verdict ${verdict.result}`}>{verdict.headline}</h2>
        <p class="facts">
          {titleOf(candidate)} against {titleOf(reference)}. {verdict.change}
        </p>
      </div>
      {verdict.findings.length > 0 && <Reasons {...task.value} />}
      <dl class="figures large">
        <Figure label="Coverage" text={coveragePercent ?? "–"} isAlarming={isShort} />
        <Figure label="Identical weights" text={`${formatCount(measured - changed)} of ${formatCount(measured)}`} />
        <Figure label="Reference size" text={formatBytes(verdict.referenceBytes)} />
        <Figure label="Candidate size" text={formatBytes(verdict.candidateBytes)} />
      </dl>
      {measured > 0 && (
        <SqnrChart
          title="SQNR through the model, by layer"
          sections={sections}
          formatOf={(pair) => candidate.rows[pair.candidate]?.format ?? ""}
          marked={{ text: "different", has: ({ result }) => result === "different" }}
          onPick={selectPair}
        />
      )}
      <p class="facts">
        Each 6 dB of signal to quantization noise ratio (SQNR) is about one bit of precision. The candidate has{" "}
        {formatFigure(verdict.bitsPerWeight, 3)} bits for each weight. SQNR measures the weights, not the model's
        output: a layer can look fine here and still matter. The Run tab measures that.
      </p>
    </div>
  );
}
