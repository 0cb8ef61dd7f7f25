import assert from "node:assert/strict";
import { test } from "node:test";
import { compareModels, errorOverview, openModel } from "onnx-tensors";
import { near, sameValues } from "../support/assertions.mjs";
import { external, floats, model, node, sparseFloats, tensor } from "../support/onnx.mjs";
import { Random } from "../support/random.mjs";
import { checkFigures, transpose } from "../support/reference.mjs";
import { nbits } from "../support/weights.mjs";

const openBoth = (...graphs) => Promise.all(graphs.map((graph) => openModel(model(graph))));
const compare = async (reference, candidate) => compareModels(...(await openBoth(reference, candidate)));
const vectors = (lists) => ({
  tensors: Object.entries(lists).map(([name, values]) => floats(name, [values.length], values)),
});
const figures = async (reference, candidate) =>
  (await compare(vectors({ w: reference }), vectors({ w: candidate }))).pairs[0];
const names = (infos) => infos.map(({ name }) => name);

test("a pair has its maximum error, RMSE, SQNR and cosine", async () => {
  const pair = await figures([3, 4, 0, 0], [3, 4, 0, 0.5]);
  assert.deepEqual([pair.maxAbsError, pair.rmse, pair.nonFiniteMismatches, pair.transposed], [0.5, 0.25, 0, false]);
  near(pair.sqnrDb, 20, 1e-9);
  near(pair.cosine, 5 / Math.hypot(5, 0.5), 1e-9);
});

test("equal, zero and empty tensors have defined figures", async () => {
  const pairs = [
    await figures([1, 2], [1, 2]),
    await figures([0], [0]),
    await figures([], []),
    await figures([0], [1]),
    await figures([1], [0]),
  ];
  assert.deepEqual(
    pairs.map(({ sqnrDb, cosine, rmse }) => [sqnrDb, cosine, rmse]),
    [
      [Infinity, 1, 0],
      [Infinity, 1, 0],
      [Infinity, 1, 0],
      [-Infinity, 0, 1],
      [0, 0, 1],
    ],
  );
});

test("values near float32's limits neither overflow nor vanish in the figures", async () => {
  for (const size of [3e38, 1e-40]) {
    const [a, b] = [Float32Array.of(size, size, -size), Float32Array.of(size, -size, -size / 2)];
    checkFigures(await figures(a, b), a, b);
  }
});

test("non-finite values are counted where they differ, and left out of the figures", async () => {
  const pair = await figures([NaN, Infinity, Infinity, 1, NaN, 2], [NaN, Infinity, -Infinity, Infinity, 5, 3]);
  assert.deepEqual([pair.nonFiniteMismatches, pair.maxAbsError, pair.rmse], [3, 1, 1]);
});

test("pairs come worst first: by non-finite mismatches, then by SQNR", async () => {
  const reference = vectors({ same: [1, 1], slight: [1, 1], overflowed: [1, 1], bad: [1, 1] });
  const { pairs } = await compare(
    reference,
    vectors({ bad: [1, 2], overflowed: [1, Infinity], same: [1, 1], slight: [1, 1.1] }),
  );
  assert.deepEqual(
    pairs.map((pair) => pair.candidate.name),
    ["overflowed", "bad", "slight", "same"],
  );
});

test("float32 compares with float16, sparse with dense, and int64 exactly", async () => {
  const reference = {
    tensors: [floats("h", [1], [1.25]), floats("s", [3], [0, 1, 2]), tensor("i", "int64", [1], [2 ** 40])],
  };
  const tensors = [tensor("h", "float16", [1], Uint16Array.of(0x3c00)), tensor("i", "int64", [1], [2 ** 40 + 1])];
  const { pairs } = await compare(reference, { tensors, sparse: [sparseFloats("s", [3], [1], [1])] });
  assert.deepEqual(
    pairs.map((pair) => [pair.reference.name, pair.maxAbsError]),
    [
      ["s", 2],
      ["h", 0.25],
      ["i", 1],
    ],
  );
});

for (const suffix of [
  "_quantized",
  "_DQ_Q4",
  "_Q2",
  "_Q4",
  "_Q8",
  "_Q4G32",
  "_Bnb4",
  "_3_quantized",
  "_Transposed_quantized",
]) {
  test(`a weight renamed with ${suffix} finds its original, and its parameters are part of it`, async () => {
    const tensors = [tensor(`w_1${suffix}`, "int8", [2], [3, 5]), floats("s", [], [0.5]), tensor("z", "int8", [], [1])];
    const found = await compare(vectors({ w_1: [1, 2] }), {
      tensors,
      nodes: [node("DequantizeLinear", [`w_1${suffix}`, "s", "z"], ["y"])],
    });
    assert.deepEqual(
      found.pairs.map((pair) => [pair.reference.name, pair.sqnrDb]),
      [["w_1", Infinity]],
    );
    assert.deepEqual([found.onlyInReference, found.onlyInCandidate, found.unmeasured], [[], [], []]);
  });
}

test("tensors without a partner of the same shape are listed", async () => {
  const found = await compare(vectors({ gone: [1], resized: [1] }), vectors({ resized: [1, 2], added: [1] }));
  assert.deepEqual(
    [found.pairs, names(found.onlyInReference), names(found.onlyInCandidate)],
    [[], ["gone", "resized"], ["resized", "added"]],
  );
});

test("a square MatMulNBits weight is transposed against its original, but not against itself", async () => {
  const { graph, real } = nbits(new Random("square"), [16, 16], { bits: 4, blockSize: 16 });
  const original = {
    tensors: [floats("w", [16, 16], transpose(real, [16, 16]))],
    nodes: [node("MatMul", ["x", "w"], ["y"])],
  };
  for (const [reference, candidate, transposed] of [
    [original, graph, true],
    [graph, original, true],
    [graph, graph, false],
  ]) {
    const { pairs } = await compare(reference, candidate);
    assert.deepEqual(
      pairs.map((pair) => [pair.transposed, pair.maxAbsError]),
      [[transposed, 0]],
    );
  }
});

test("a square MatMulInteger weight is transposed only if its original feeds Gemm with transB", async () => {
  const nodes = [
    node("DynamicQuantizeLinear", ["x"], ["xq", "xs", "xz"]),
    node("MatMulInteger", ["xq", "w_quantized", "xz"], ["sum"]),
    node("Cast", ["sum"], ["float"], { to: 1 }),
    node("Mul", ["xs", "s"], ["both"]),
    node("Mul", ["float", "both"], ["y"]),
  ];
  const candidate = { nodes, tensors: [tensor("w_quantized", "int8", [2, 2], [1, 3, 2, 4]), floats("s", [], [1])] };
  for (const transB of [0, 1]) {
    const reference = {
      tensors: [floats("w", [2, 2], [1, 2, 3, 4])],
      nodes: [node("Gemm", ["x", "w"], ["y"], { transB })],
    };
    const [pair] = (await compare(reference, candidate)).pairs;
    assert.deepEqual([pair.transposed, pair.maxAbsError], [transB === 1, 1 - transB]);
  }
});

test("an LSTM weight is swapped in its last two axes", async () => {
  const codes = new Random("lstm").ints(Int8Array, 2 * 300 * 200, -99, 99);
  const inputs = ["x", "w_quantized", ...Array(6).fill(""), "s"];
  const candidate = {
    tensors: [tensor("w_quantized", "int8", [2, 300, 200], codes), floats("s", [2], [1, 1])],
    nodes: [node("com.microsoft:DynamicQuantizeLSTM", inputs, ["y"])],
  };
  const [pair] = (await compare({ tensors: [floats("w", [2, 200, 300], transpose(codes, [300, 200]))] }, candidate))
    .pairs;
  assert.deepEqual([pair.transposed, pair.maxAbsError], [true, 0]);
});

test("pairs that cannot be measured say why, and do not stop the others", async () => {
  const words = tensor("words", "string", [1], ["a"]);
  const reference = { tensors: [words, ...vectors({ broken: [1, 2], away: [1], fine: [1] }).tensors] };
  const tensors = [
    words,
    floats("broken", [2], [1]),
    external("away", "float32", [1], { location: "w.bin" }),
    floats("fine", [1], [1]),
  ];
  const { pairs, unmeasured } = await compare(reference, { tensors });
  assert.deepEqual(
    pairs.map((pair) => pair.reference.name),
    ["fine"],
  );
  assert.deepEqual(Object.fromEntries(unmeasured.map(({ candidate, code }) => [candidate.name, code])), {
    words: "UNSUPPORTED",
    broken: "SIZE_MISMATCH",
    away: "EXTERNAL_DATA",
  });
});

test("an error overview shows no error where both sides are NaN or the same infinity", async () => {
  const models = await openBoth(vectors({ w: [NaN, Infinity, Infinity] }), vectors({ w: [NaN, Infinity, 1] }));
  sameValues(
    (await errorOverview(...models, { reference: "w", candidate: "w" }, { rows: 1, columns: 3 })).nonFinite,
    [0, 0, 1],
  );
});

test("an error overview is candidate minus reference, in the reference's shape", async () => {
  const models = await openBoth(
    { tensors: [floats("w", [2, 3], [1, 2, 3, 4, 5, 6])] },
    { tensors: [floats("w", [3, 2], [1, 4, 2, 3, NaN, 7])] },
  );
  const overview = await errorOverview(...models, (await compareModels(...models)).pairs[0], { rows: 9, columns: 9 });
  assert.deepEqual([overview.rows, overview.columns], [2, 3]);
  sameValues(overview.mean, [0, 0, NaN, 0, -2, 1]);
  sameValues(overview.nans, [0, 0, 1, 0, 0, 0]);
});
