import { plural } from "../../report/format";
import type { OpenModel } from "../state/models";
import { changeSamples, sampleForm } from "../state/samples";
import { Choice } from "../widgets/Choice";
import { FileButton } from "../widgets/FileButton";

/** Chooses what a model is run on. `noneText` names the choice of no real samples. */
export function SamplePicker({ model, noneText }: { model: OpenModel; noneText: string }) {
  const { kind, files, text, tokenizer } = sampleForm.value;
  const kinds = [
    ["random", noneText],
    ["files", "Files"],
    ["text", "Text"],
  ] as const;
  const chosen = files.length === 1 ? files[0]?.path : plural(files.length, "file");
  const withoutTokenizer = "url" in model.source ? "Or the one beside the model" : "The model's tokenizer.json";
  return (
    <div class="samples">
      <div class="controls">
        <span class="caption">Samples</span>
        <Choice label="Samples" options={kinds} value={kind} onChange={(kind) => changeSamples({ kind })} />
      </div>
      {kind === "files" && (
        <div class="controls">
          <FileButton text="Choose samples" onPick={(files) => changeSamples({ files })} />
          <FileButton text="Choose a test folder" isFolder onPick={(files) => changeSamples({ files })} />
          <span class="muted">{files.length > 0 ? chosen : "An .npz keyed by input name, or test_data_set_0"}</span>
        </div>
      )}
      {kind === "text" && (
        <>
          <textarea
            aria-label="Text, one sample to a line"
            placeholder="One sample to a line"
            rows={3}
            value={text}
            onInput={({ currentTarget }) => changeSamples({ text: currentTarget.value })}
          />
          <div class="controls">
            <FileButton text="Choose a tokenizer" onPick={([picked]) => changeSamples({ tokenizer: picked?.file })} />
            <span class="muted">{tokenizer?.name ?? withoutTokenizer}</span>
          </div>
        </>
      )}
    </div>
  );
}
