// Checks every value of a model and lists what is wrong.
import { useState } from "preact/hooks";
import { formatBox, plural } from "../../report/format";
import { ask, type Result } from "../state/client";
import type { OpenModel } from "../state/models";
import { checked, checkModel, selectedTensor, selectTensor } from "../state/session";
import { retrySideFiles } from "../state/side-files";
import { useAnswer } from "../state/use-task";
import { CsvButton } from "../widgets/CsvButton";
import { Cell, List } from "../widgets/List";
import { Name } from "../widgets/Name";
import { TryAgain, Unfinished } from "../widgets/Note";

type Problem = Result<"check">[number];

const WARNINGS: Partial<Record<string, string>> = {
  NON_FINITE: "NaN or infinity",
  FLOAT16_OVERFLOW: "float16 overflow",
  UNRESOLVED_QUANTIZATION: "stored codes",
  EXTERNAL_DATA: "side file",
};

function cellsOf({ label, code, message, place, isGrave, intended }: Problem) {
  return (
    <>
      <Cell class="name">
        <Name text={label} />
        {place && place.length > 0 && <span class="muted"> at {formatBox(place)}</span>}
      </Cell>
      <Cell>
        <span class={`tag ${isGrave ? "broken" : "warning"}`}>
          {intended ? "intended" : (WARNINGS[code] ?? code.toLowerCase().replaceAll("_", " "))}
        </span>
      </Cell>
      <Cell class="minor message" title={message}>
        {message}
      </Cell>
    </>
  );
}

export function Problems({ model }: { model: OpenModel }) {
  const { handle, rows, source } = model;
  const isAsked = checked.value === source;
  const task = useAnswer("Checking the model", "check", isAsked ? handle : undefined);
  const [chosen, setChosen] = useState(-1);
  const problems = task.value;

  if (!isAsked) {
    return (
      <div class="prompt">
        <p>Read every value, looking for NaN, infinity, values too large for float16, and broken tensors.</p>
        <button class="button primary" onClick={checkModel}>
          Check the model
        </button>
      </div>
    );
  }
  if (!problems) return <Unfinished task={task} what="the problems" />;
  if (problems.length === 0) {
    return (
      <div class="prompt" role="status">
        <strong class="good">No problems in {plural(rows.length, "tensor")}</strong>
        <p>
          Every weight is readable and finite. If the model gives NaN, it arises from the inputs or while the graph
          runs.
        </p>
      </div>
    );
  }

  function choose({ tensorId, place }: Problem, position: number) {
    setChosen(position);
    // A copy, so that choosing it again goes back to the place.
    if (tensorId !== undefined) selectTensor({ model: handle, id: tensorId }, place && [...place]);
  }
  const isStillChosen =
    selectedTensor.value?.model === handle && selectedTensor.value.id === problems[chosen]?.tensorId;

  return (
    <>
      <div class="toolbar">
        <output class="muted">{plural(problems.length, "problem")}. Select one to see where it is.</output>
        <div class="controls">
          {problems[0]?.code === "EXTERNAL_DATA" && <TryAgain onClick={retrySideFiles} />}
          <CsvButton
            label="the problems"
            model={model}
            kind="problems"
            make={(options) => ask("problemsCsv", problems, options)}
          />
        </div>
      </div>
      <List
        label="Problems"
        class="problems"
        rows={problems}
        rowHeight={70}
        cells={cellsOf}
        selected={isStillChosen ? chosen : -1}
        onSelect={choose}
      />
    </>
  );
}
