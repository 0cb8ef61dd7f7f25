import type { OpenModel } from "../state/models";
import { goTo, model, openModel, screen, titleOf, WELCOME } from "../state/session";
import { pathOf } from "../state/sources";
import { isDark, toggleTheme } from "../state/theme";
import { Menu } from "../widgets/Menu";
import { ModelPicker } from "../widgets/ModelPicker";
import { Name } from "../widgets/Name";
import { saveNpz } from "./save-npz";

function ModelName({ open }: { open: OpenModel }) {
  const { siblings } = screen.value;
  return (
    <div class="model-name">
      {siblings.length < 2 ? (
        <Name text={titleOf(open)} />
      ) : (
        <Menu
          label={<Name text={pathOf(open.source)} />}
          items={siblings.map((source) => ({ text: pathOf(source), run: () => openModel(source, { siblings }) }))}
        />
      )}
    </div>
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

const archives = (open: OpenModel) => [
  { text: "Whole model, real values", hint: "Quantized weights become float32", run: () => saveNpz(open, false) },
  { text: "Whole model, stored values", hint: "As they are in the file", run: () => saveNpz(open, true) },
];

export function Header() {
  const open = model.value;
  return (
    <header>
      <h1>
        <button aria-label="onnx-tensors" title="To the first screen" onClick={() => goTo(WELCOME)}>
          <img src="icon.svg" alt="" width="20" height="20" />
          <span>onnx-tensors</span>
        </button>
      </h1>
      {open && <ModelName open={open} />}
      <div class="controls">
        {open && <Menu label="Open">{(fold) => <ModelPicker purpose="open" onGiven={fold} />}</Menu>}
        {open && <Menu label="Save .npz" items={archives(open)} />}
        <ThemeButton />
      </div>
    </header>
  );
}
