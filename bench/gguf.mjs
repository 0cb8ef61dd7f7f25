// Decodes ggml's block types in Node, in turns with the floor and with the gguf package in Python.
import { spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { createInterface } from "node:readline";
import { ensurePython } from "../scripts/python.mjs";
import { root } from "../scripts/tools.mjs";

const TYPES = ["Q4_0", "Q8_0", "Q4_K", "Q5_K", "Q6_K", "IQ4_XS", "Q5_0", "MXFP4", "IQ2_XS"];
const WARM_UP_ROUNDS = 2;

/** @param {() => unknown} work */
async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/**
 * @param {RegExp} only
 * @param {number} rounds
 * @returns {Promise<import("./page/timing.js").Row[]>}
 */
export async function measureGguf(only, rounds) {
  const { openModel } = await import("onnx-tensors");
  const folder = path.join(root, "build", "bench");
  const python = spawn(ensurePython(), [path.join(root, "bench", "gguf_peer.py"), folder], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  const answers = createInterface({ input: python.stdout })[Symbol.asyncIterator]();
  const timePeer = async (/** @type {string} */ type) => {
    python.stdin.write(`${type}\n`);
    return Number((await answers.next()).value);
  };
  const rows = [];
  for (const name of TYPES.filter((type) => only.test(type))) {
    await timePeer(name);
    const model = await openModel(fs.readFileSync(path.join(folder, "blocks.gguf")));
    const expected = new Float32Array(fs.readFileSync(path.join(folder, "values.bin")).buffer);
    const out = new Float32Array(expected.length);
    const checked = async (/** @type {() => unknown} */ fill) => {
      // Or one contender could pass on what the other wrote.
      out.fill(NaN);
      const time = await timed(fill);
      if (!Buffer.from(out.buffer).equals(Buffer.from(expected.buffer))) throw new Error(`Wrong result: ${name}`);
      return time;
    };
    const contenders = Object.entries({
      floor: () => checked(() => out.set(expected)),
      reused: () => checked(() => model.readFloat32("w", { out })),
      new: () => timed(() => model.readFloat32("w")),
      peer: () => timePeer(name),
    }).map(([key, run]) => ({ key, run, samples: /** @type {number[]} */ ([]) }));
    for (let round = 0; round < WARM_UP_ROUNDS + rounds; round++)
      for (const { run, samples } of contenders) samples.push(await run());
    const median = (/** @type {number[]} */ samples) =>
      samples.slice(WARM_UP_ROUNDS).sort((a, b) => a - b)[rounds >> 1];
    rows.push({ name, times: Object.fromEntries(contenders.map(({ key, samples }) => [key, median(samples) ?? NaN])) });
  }
  python.stdin.end();
  return rows;
}
