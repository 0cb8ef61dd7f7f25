// Adds the seeds to each fuzz target's corpus, in the folder that the argument names.
import fs from "node:fs";
import path from "node:path";
import { DENSE, MODELS, QUANTIZED, SHAPE_MESSAGES, SPARSE } from "./seeds.mjs";

const SEEDS = {
  scanner: [...MODELS, ...QUANTIZED, ...DENSE, ...SPARSE],
  tensor: [...DENSE, ...SPARSE],
  shape: SHAPE_MESSAGES,
  model: [...MODELS, ...QUANTIZED],
};

for (const [target, files] of Object.entries(SEEDS)) {
  const folder = path.join(process.argv[2], target);
  fs.mkdirSync(folder, { recursive: true });
  files.forEach((bytes, i) => fs.writeFileSync(path.join(folder, `seed-${i}`), bytes));
}
