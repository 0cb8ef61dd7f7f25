import { plural } from "../../report/format";
import { ask } from "../state/client";
import { download, withoutExtension } from "../state/download";
import { nameOf } from "../state/files";
import { notice } from "../state/notice";
import { closeModel, model, openFiles, openModel, siblings, type OpenModel } from "../state/session";
import { isDark, toggleTheme } from "../state/theme";
import { FileButton } from "../widgets/FileButton";
import { Menu } from "../widgets/Menu";

const LEFT_OUT_NAMED = 5;

function saveNpz({ handle, name }: OpenModel, stored: boolean) {
  return download(withoutExtension(name), "npz", async (task) => {
    const { blob, leftOut } = await ask("modelNpz", { model: handle, stored }, task);
    const message = `Broken, or too large to write with their zeros: ${leftOut.slice(0, LEFT_OUT_NAMED).join(", ")}${leftOut.length > LEFT_OUT_NAMED ? ", …" : "."}`;
    if (leftOut.length > 0)
      notice.value = {
        title: `The archive leaves out ${plural(leftOut.length, "tensor")}`,
        failure: { code: "LEFT_OUT", message },
      };
    return blob;
  });
}

function ModelName({ open }: { open: OpenModel }) {
  const sources = siblings.value;
  if (sources.length < 2) return <span class="model-name">{open.name}</span>;
  return (
    <select
      class="model-name"
      aria-label="Model"
      value={sources.indexOf(open.source)}
      onChange={async ({ currentTarget: select }) => {
        const opened = await openModel(sources[select.selectedIndex] ?? open.source, sources);
        if (!opened) select.selectedIndex = sources.indexOf(model.value?.source ?? open.source);
      }}
    >
      {sources.map((source, position) => (
        <option key={position} value={position}>
          {"main" in source ? source.main.path : nameOf(source)}
        </option>
      ))}
    </select>
  );
}

function ThemeButton() {
  const label = isDark.value ? "Use the light theme" : "Use the dark theme";
  return (
    <button class="button square" aria-label={label} title={label} onClick={toggleTheme}>
      <svg viewBox="0 0 16 16" width="16" height="16" aria-hidden="true">
        <circle cx="8" cy="8" r="6.5" fill="none" stroke="currentColor" stroke-width="1.5" />
        <path d="M8 1.5a6.5 6.5 0 0 1 0 13z" fill="currentColor" />
      </svg>
    </button>
  );
}

export function Header() {
  const open = model.value;
  return (
    <header>
      <h1>
        <button title="Back to the first screen" onClick={closeModel}>
          <img src="icon.svg" alt="" width="20" height="20" />
          onnx-tensors
        </button>
      </h1>
      {open && <ModelName open={open} />}
      <div class="controls">
        {open && <FileButton text="Open" onPick={openFiles} />}
        {open && (
          <Menu
            label="Save .npz"
            items={[
              {
                text: "Whole model, real values",
                hint: "Quantized weights become float32",
                run: () => saveNpz(open, false),
              },
              { text: "Whole model, stored values", hint: "As they are in the file", run: () => saveNpz(open, true) },
            ]}
          />
        )}
        <ThemeButton />
      </div>
    </header>
  );
}
