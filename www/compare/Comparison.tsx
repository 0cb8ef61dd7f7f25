// Asks for a second model, and then measures one against the other.
import { useState } from "preact/hooks";
import { ask } from "../state/client";
import { download, withoutExtension } from "../state/download";
import { nameOf } from "../state/files";
import {
  compareWith,
  compareWithFiles,
  secondModel,
  selection,
  siblings,
  stopComparing,
  type OpenModel,
} from "../state/session";
import { useTask } from "../state/use-task";
import { Unfinished } from "../widgets/FailureNote";
import { FileButton } from "../widgets/FileButton";
import { UrlBox } from "../widgets/UrlBox";
import { PairList } from "./PairList";

const SIBLINGS_OFFERED = 12;

function Invitation({ model }: { model: OpenModel }) {
  const others = siblings.value.filter((source) => source !== model.source).slice(0, SIBLINGS_OFFERED);
  return (
    <div class="prompt">
      <p>
        Add the float original of a quantized model, or the other way round. Their weights are paired up and listed
        worst first.
      </p>
      <FileButton text="Choose a second model" isPrimary onPick={compareWithFiles} />
      {others.map((source, position) => (
        <button key={position} class="button" onClick={() => compareWith(source)}>
          Compare with {nameOf(source)}
        </button>
      ))}
      <UrlBox label="URL of a second model" action="Compare" onSubmit={(url) => compareWith({ url })} />
    </div>
  );
}

/** The original is the less quantized one or, as with float16, the larger. */
function isOriginalOf({ summary: one }: OpenModel, { summary: other }: OpenModel): boolean {
  return one.quantized === other.quantized ? one.bytes >= other.bytes : one.quantized < other.quantized;
}

function Measured({ first, second }: { first: OpenModel; second: OpenModel }) {
  const [isFirstReference, setFirstReference] = useState(isOriginalOf(first, second));
  const [reference, candidate] = isFirstReference ? [first, second] : [second, first];
  const models = { reference: reference.handle, candidate: candidate.handle };
  const task = useTask("Comparing the models", (options) => ask("compare", models, options), models);
  const compared = task.value;

  function swap() {
    selection.value = undefined;
    setFirstReference(!isFirstReference);
  }
  const save = () =>
    compared &&
    download(`${withoutExtension(candidate.name)}-comparison`, "csv", (options) =>
      ask("comparisonCsv", compared, options),
    );

  return (
    <>
      <div class="toolbar">
        <dl class="sides">
          <dt>Reference</dt>
          <dd title={reference.name}>{reference.name}</dd>
          <dt>Candidate</dt>
          <dd title={candidate.name}>{candidate.name}</dd>
        </dl>
        <div class="controls">
          <button class="button" onClick={swap}>
            Swap
          </button>
          <button class="button" aria-label="Export the comparison as CSV" disabled={!compared} onClick={save}>
            CSV
          </button>
          <button class="button square" aria-label="Stop comparing" title="Stop comparing" onClick={stopComparing}>
            ×
          </button>
        </div>
      </div>
      {compared ? (
        <PairList compared={compared} reference={reference} candidate={candidate} />
      ) : (
        <Unfinished task={task} what="the comparison" />
      )}
    </>
  );
}

export function Comparison({ model }: { model: OpenModel }) {
  const second = secondModel.value;
  return second ? <Measured key={second.handle} first={model} second={second} /> : <Invitation model={model} />;
}
