// A progress bar on standard error, where that is a terminal.
import { SingleBar } from "cli-progress";
import type { Progress, TaskOptions } from "onnx-tensors";
import { isTerminal } from "./terminal";

/** A bar for less would only flicker. */
const QUIET_MS = 150;

const durationText = (seconds: number): string =>
  seconds < 90 ? `${Math.ceil(seconds)} s` : `${Math.round(seconds / 60)} min`;

/** `doing` is a word of the command's own, such as "Comparing". The bar is gone when this returns. */
export async function withProgress<T>(
  doing: string,
  work: (task: TaskOptions) => Promise<T>,
  { showsTimeLeft = false } = {},
): Promise<T> {
  if (!isTerminal(process.stderr)) return work({});
  // It leaves the cursor and line wrapping alone, so Ctrl+C has nothing to restore.
  const bar = new SingleBar({
    format: `${doing} [{bar}] {percentage}%${showsTimeLeft ? ", {left} left" : ""}`,
    barsize: 30,
    clearOnComplete: true,
    linewrap: true,
  });
  const start = performance.now();
  function onProgress({ done, total }: Progress): void {
    const elapsed = performance.now() - start;
    const left = durationText((elapsed * (total - done)) / Math.max(1, done) / 1000);
    if (bar.isActive) bar.update(done / total, { left });
    else if (total > 0 && elapsed > QUIET_MS) bar.start(1, done / total, { left });
  }
  return work({ onProgress }).finally(() => bar.stop());
}
