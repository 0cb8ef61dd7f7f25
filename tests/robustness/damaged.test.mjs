// Randomly damaged files through the built package, where overflow differs from that of a native build.
// DAMAGED_FILES sets how many, and SEED moves to other ones.
import assert from "node:assert/strict";
import { test } from "node:test";
import { CONTAINER_SEEDS } from "../support/containers.mjs";
import { hex } from "../support/protobuf.mjs";
import { Random } from "../support/random.mjs";
import { damage } from "./damage.mjs";
import { exercise } from "./exercise.mjs";
import { DENSE, MODELS, QUANTIZED, SHAPE_MESSAGES, SPARSE } from "./seeds.mjs";

const COUNT = Number(process.env.DAMAGED_FILES ?? 3000);
const KINDS = [
  QUANTIZED,
  QUANTIZED,
  QUANTIZED,
  MODELS,
  MODELS,
  DENSE,
  DENSE,
  SPARSE,
  SPARSE,
  SHAPE_MESSAGES,
  CONTAINER_SEEDS,
];

test(`${COUNT} damaged files each give a result or a TensorError`, async (t) => {
  const failures = [];
  let opened = 0;
  for (let i = 0; i < COUNT && failures.length < 20; i++) {
    const random = new Random(`damaged ${i} of many`);
    const bytes = damage(random.pick(random.pick(KINDS)), random);
    try {
      opened += await exercise(bytes, { inRanges: random.int(0, 1) === 1 });
    } catch (error) {
      failures.push(`File ${i}: ${error.stack}\n${hex(bytes)}`);
    }
  }
  t.diagnostic(`${opened} opened as models.`);
  assert.ok(failures.length === 0, failures.join("\n\n"));
  assert.ok(opened > COUNT / 4 && opened < COUNT, "The damage is too heavy or too light to show much.");
});
