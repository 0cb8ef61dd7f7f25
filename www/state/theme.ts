// Light or dark: the system's choice, until the user makes one.
import { effect, signal } from "@preact/signals";

const STORAGE_KEY = "onnx-tensors-theme";
const systemPrefersDark = matchMedia("(prefers-color-scheme: dark)");

/** Storage throws where the browser blocks it, and the choice then lasts only for this visit. */
function withStorage<T>(use: (storage: Storage) => T): T | undefined {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

function prefersDark(): boolean {
  const chosen = withStorage((storage) => storage.getItem(STORAGE_KEY));
  return chosen ? chosen === "dark" : systemPrefersDark.matches;
}

export const isDark = signal(prefersDark());

export function toggleTheme() {
  isDark.value = !isDark.value;
  withStorage((storage) => storage.setItem(STORAGE_KEY, isDark.value ? "dark" : "light"));
}

export function applyTheme() {
  systemPrefersDark.addEventListener("change", () => (isDark.value = prefersDark()));
  effect(() => void (document.documentElement.dataset.theme = isDark.value ? "dark" : "light"));
}
