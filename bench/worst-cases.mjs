// `node bench/worst-cases.mjs`: the processor time of the files that are built to be costly, and of refusals at a limit.
// Each should take under a second. Quadratic work takes far more.
import { capped } from "../tests/robustness/capped.mjs";

for (const file of ["hostile.mjs", "limit-cases.mjs"]) {
  const { CASES } = await import(`../tests/robustness/${file}`);
  for (const name of Object.keys(CASES)) {
    const { result, seconds, grown } = await capped(file, name);
    // A hostile file goes through several calls, and gives the time of the slowest.
    const slowest = file === "hostile.mjs" ? result : seconds;
    console.log(`${slowest.toFixed(2).padStart(6)} s ${grown.toFixed().padStart(4)} MB  ${name}`);
  }
}
