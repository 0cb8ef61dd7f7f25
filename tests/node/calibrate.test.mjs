// Calibration is judged by what onnxruntime gives on samples that it did not see.
import assert from "node:assert/strict";
import { test } from "node:test";
import { compareModels, openModel, Tensor } from "onnx-tensors";
import { calibrate, compareRuns } from "onnx-tensors/run";
import { rewrite } from "onnx-tensors/write";
import { rejectsCode } from "../support/assertions.mjs";
import { openWritten, written } from "../support/drafts.mjs";
import { attribute, floats, model, node, port } from "../support/onnx.mjs";
import { Random } from "../support/random.mjs";
import { RUNTIMES } from "../support/runtimes.mjs";

const runtime = RUNTIMES["onnxruntime-node"];
const random = new Random("calibrate");
const WIDTH = 96;
const matrix = (name, rows = WIDTH, columns = WIDTH) => floats(name, [rows, columns], random.floats(rows * columns));
const op = (text, attributes) => {
  const [output, opType, ...inputs] = text.split(/ = | /);
  return node(opType, inputs, [output], attributes);
};
const graphOf = (tensors, nodes, { width = WIDTH, inputs = [] } = {}) =>
  model({
    tensors,
    nodes,
    inputs: [port("x", "float32", [null, null, width]), ...inputs],
    outputs: [port("y", "float32")],
  });

const TWO_LAYERS = graphOf(
  [matrix("first", WIDTH, 70), matrix("second", 70, 50)],
  [op("a = MatMul x first"), op("y = MatMul a second")],
  { inputs: [port("attention_mask", "int64", [null, null])] },
);
const IN_INT4 = { weights: () => "int4" };

/** Each channel follows its neighbour. */
function correlated(rows, width = WIDTH, change = (value) => value) {
  let last = 0;
  const values = random.list(rows * width, (i) => change((last = 0.9 * last + random.float() - 0.5), i % width));
  return { x: Tensor.from(values, [1, rows, width]) };
}

const bytesOf = async (source, options) => (await written(await rewrite(source, options))).bytes;

async function outputDb(source, options, samples) {
  const result = await openWritten(await written(await rewrite(source, options)));
  assert.equal((await compareModels(source, result)).verdict.result, "rounded");
  return (await compareRuns(source, result, samples, { runtime })).outputs[0].sqnrDb;
}

async function gainDb(source, calibration, samples) {
  return (await outputDb(source, { ...IN_INT4, calibration }, samples)) - (await outputDb(source, IN_INT4, samples));
}

for (const [name, runtime] of Object.entries(RUNTIMES)) {
  test(`in ${name}, calibration halves the outputs' error in a file that is no larger`, async () => {
    const source = await openModel(TWO_LAYERS);
    const calibration = await calibrate(
      source,
      random.list(4, () => correlated(300)),
      { runtime },
    );
    const methods = calibration.weights.map(({ tensor, method }) => `${tensor.name} ${method}`);
    assert.deepEqual(methods, ["first gptq", "second gptq"]);
    assert.ok((await gainDb(source, calibration, [correlated(200)])) > 3);
    const [draft, plain] = [await rewrite(source, { ...IN_INT4, calibration }), await rewrite(source, IN_INT4)];
    assert.ok(draft.files[0].byteLength <= plain.files[0].byteLength);
    assert.deepEqual(
      [draft, plain].map(({ changed }) => changed[0].isCalibrated),
      [true, undefined],
    );
  });
}

const POOR_SAMPLES = {
  "one row": () => [correlated(1)],
  "fewer rows than channels": () => [correlated(40)],
  "one sample many times": () => Array(50).fill(correlated(30)),
  "dead channels": () => [correlated(500, WIDTH, (value, channel) => (channel % 3 === 0 ? 0 : value))],
  "rows with NaN": () => [correlated(500, WIDTH, (value) => (random.int(0, 999) === 0 ? NaN : value))],
  "nothing but zeros": () => [correlated(50, WIDTH, () => 0)],
};
for (const [name, samples] of Object.entries(POOR_SAMPLES)) {
  test(`poor samples do no worse than plain rounding: ${name}`, async () => {
    const source = await openModel(graphOf([matrix("w", WIDTH, 400)], [op("y = MatMul x w")]));
    const calibration = await calibrate(source, samples(), { runtime });
    const gain = await gainDb(source, calibration, [correlated(500)]);
    assert.ok(gain > -0.1, `${gain} dB`);
  });
}

test("an input with one huge channel gains, and its weight still counts as rounded", async () => {
  const source = await openModel(graphOf([matrix("w", WIDTH, 400)], [op("y = MatMul x w")]));
  const samples = () => [correlated(500, WIDTH, (value, channel) => (channel === 5 ? 1e4 * value : value))];
  const gain = await gainDb(source, await calibrate(source, samples(), { runtime }), samples());
  assert.ok(gain > 3, `${gain} dB`);
});

test("the same rows give the same bytes, whatever the budget and the padding", async () => {
  const [source, sample] = [await openModel(TWO_LAYERS), correlated(100)];
  const padded = (kept) => ({
    x: Tensor.from([...sample.x.values(), ...random.floats(20 * WIDTH, 0, 50)], [1, 120, WIDTH]),
    attention_mask: Tensor.from(
      random.list(120, (row) => BigInt(row < kept)),
      [1, 120],
      { dtype: "int64" },
    ),
  });
  const calibrated = async (feeds, options) =>
    bytesOf(await openModel(TWO_LAYERS), {
      ...IN_INT4,
      calibration: await calibrate(source, [feeds], { runtime, ...options }),
    });
  const expected = await calibrated(sample);
  assert.deepEqual(await calibrated(sample, { memoryBudget: 1 }), expected);
  assert.deepEqual(await calibrated(padded(100)), expected);
  assert.notDeepEqual(await calibrated(padded(120)), expected);
});

test("a layer that is too wide, or lies in a subgraph, says what it got instead", async () => {
  const width = 8200;
  const branch = (name) =>
    attribute.graph({ nodes: [op(`${name} = MatMul a inner`)], outputs: [port(name, "float32")] });
  const nodes = [op("a = MatMul x wide"), op("y = If flag", { then_branch: branch("b"), else_branch: branch("c") })];
  const tensors = [matrix("wide", width, 32), matrix("inner", 32, 64)];
  const source = await openModel(graphOf(tensors, nodes, { width, inputs: [port("flag", "bool", [])] }));
  const uneven = (value, channel) => (channel % 16 === 0 ? 20 * value : value);
  const sample = () => ({ ...correlated(40, width, uneven), flag: Tensor.from([true], []) });
  const calibration = await calibrate(source, [sample()], { runtime });
  assert.deepEqual(
    calibration.weights.map(({ method }) => method),
    ["diagonal", "nearest"],
  );
  assert.match(calibration.weights[0].reason, /more than 8192 channels/);
  assert.match(calibration.weights[1].reason, /subgraph/);
  assert.ok((await gainDb(source, calibration, [sample()])) > 0.5);
});

test("maxBytes goes to the table, layer or convolution that the outputs depend on most", async () => {
  const table = floats("table", [WIDTH, WIDTH], random.floats(WIDTH ** 2));
  const tensors = [table, matrix("layer"), floats("kernel", [WIDTH, WIDTH, 1], random.floats(WIDTH ** 2))];
  const nodes = [
    ...["t = Gather table ids", "l = MatMul x layer", "c = Conv x kernel"],
    ...["u = Mul t ts", "m = Mul l ls", "d = Mul c cs", "y = Sum u m d"],
  ].map((text) => op(text));
  const inputs = [port("ids", "int64", [WIDTH]), ...["ts", "ls", "cs"].map((name) => port(name, "float32", []))];
  const source = await openModel(graphOf(tensors, nodes, { inputs }));
  const ids = Tensor.from(random.list(WIDTH, BigInt), [WIDTH], { dtype: "int64" });
  for (const [name, loud, better] of [
    ["table", "ts", "int8"],
    ["layer", "ls", "int8"],
    ["kernel", "cs", "float16"],
  ]) {
    const gains = ["ts", "ls", "cs"].map((gain) => [gain, Tensor.from([gain === loud ? 1000 : 0.1], [])]);
    const calibration = await calibrate(source, [{ ...correlated(WIDTH), ids, ...Object.fromEntries(gains) }], {
      runtime,
    });
    const set = (weight) => (weight.name === name ? better : undefined);
    const maxBytes = (
      await bytesOf(source, {
        weights: (weight) => set(weight) ?? (weight.name === "kernel" ? "int8" : "int4"),
        calibration,
      })
    ).length;
    const { changed } = await rewrite(source, { maxBytes, calibration });
    assert.equal(changed.find(({ tensor }) => tensor.name === name).format, better);
  }
});

test("a calibration serves only the weights that it was made with", async () => {
  const layer = (name) => openModel(graphOf([matrix(name)], [op(`y = MatMul x ${name}`)]));
  const source = await layer("w");
  const calibration = await calibrate(source, [correlated(50)], { runtime });
  await rejectsCode(rewrite(await layer("w"), { ...IN_INT4, calibration }), "INVALID_ARGUMENT", /other values/);
  await rejectsCode(rewrite(await layer("v"), { ...IN_INT4, calibration }), "INVALID_ARGUMENT", /other tensors/);
  await rejectsCode(rewrite(source, { ...IN_INT4, calibration: { ...calibration } }), "INVALID_ARGUMENT", /calibrate/);
  const replace = { w: await (await layer("w")).read("w") };
  assert.equal((await rewrite(source, { ...IN_INT4, calibration, replace })).changed[0].isCalibrated, false);
});

test("bad samples, a model that cannot run and an abort each end the call, and the next one works", async () => {
  const source = await openModel(TWO_LAYERS);
  await rejectsCode(calibrate(source, [], { runtime }), "INVALID_ARGUMENT", /at least one/);
  await rejectsCode(calibrate(source, [correlated(5, 7)], { runtime }), "INVALID_SHAPE");
  await rejectsCode(calibrate(source, [correlated(5)], { runtime, budget: 1 }), "INVALID_ARGUMENT", /no option/);
  const broken = await openModel(graphOf([matrix("w")], [op("a = Nothing x"), op("y = MatMul a w")]));
  await rejectsCode(calibrate(broken, [correlated(5)], { runtime }), "RUNTIME", /Nothing/);

  const [controller, shares] = [new AbortController(), []];
  const stopHalfway = ({ done, total }) => done > total / 2 && controller.abort();
  const stopped = calibrate(source, [correlated(50)], { runtime, signal: controller.signal, onProgress: stopHalfway });
  await assert.rejects(stopped, { name: "AbortError" });
  await calibrate(source, [correlated(50)], { runtime, onProgress: ({ done, total }) => shares.push(done / total) });
  assert.deepEqual([shares.length > 5, shares.at(-1)], [true, 1]);
});
