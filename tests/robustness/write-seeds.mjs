// Adds the seeds to each fuzz target's corpus, in the folder that the argument names.
import fs from "node:fs";
import path from "node:path";
import { CONTAINER_SEEDS } from "../support/containers.mjs";
import { LAYERS, randomModel } from "../support/layers.mjs";
import { Random } from "../support/random.mjs";
import { SAFETENSORS_SEEDS } from "../support/safetensors.mjs";
import { DENSE, MODELS, QUANTIZED, SHAPE_MESSAGES, SPARSE } from "./seeds.mjs";

/** Small enough to mutate, with weights just large enough to gain. */
const LAYER_SEEDS = Object.keys(LAYERS).flatMap((kind) =>
  [1, 2, 3].map((round) => randomModel(new Random(`${kind} ${round}`), [kind], { sizes: [32, 5] }).bytes),
);

const SEEDS = {
  scanner: [...MODELS, ...QUANTIZED, ...DENSE, ...SPARSE],
  tensor: [...DENSE, ...SPARSE],
  shape: SHAPE_MESSAGES,
  model: [...MODELS, ...QUANTIZED, ...SAFETENSORS_SEEDS, ...CONTAINER_SEEDS],
  write: [...MODELS, ...LAYER_SEEDS],
};

for (const [target, files] of Object.entries(SEEDS)) {
  const folder = path.join(process.argv[2], target);
  fs.mkdirSync(folder, { recursive: true });
  files.forEach((bytes, i) => fs.writeFileSync(path.join(folder, `seed-${i}`), bytes));
}
