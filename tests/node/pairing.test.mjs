import assert from "node:assert/strict";
import { test } from "node:test";
import { compareModels, errorOverview, openModel } from "onnx-tensors";
import { near, rejectsCode } from "../support/assertions.mjs";
import { floats, model, node, tensor } from "../support/onnx.mjs";
import { field, join } from "../support/protobuf.mjs";
import { Random } from "../support/random.mjs";
import { transpose } from "../support/reference.mjs";
import { recordingSource } from "../support/sources.mjs";

const random = new Random("pairing");
const weight = (...shape) => ({ shape, values: random.floats(shape.reduce((count, size) => count * size)) });
const turned = ({ shape, values }) => ({ shape: shape.toReversed(), values: transpose(values, shape) });
/** About 20 dB, as 4 bits give. */
const noisy = ({ shape, values }) => ({ shape, values: values.map((value) => value + (random.float() - 0.5) / 5) });

/** Joins weights along their first axis. */
const stacked = (...parts) => ({
  shape: parts[0].shape.with(
    0,
    parts.reduce((rows, { shape }) => rows + shape[0], 0),
  ),
  values: Float32Array.from(parts.flatMap(({ values }) => [...values])),
});

/** A chain of MatMuls, whose nodes have these names. `order` is that of the weights in the file. */
function chain(weights, { places = [], order = (tensors) => tensors } = {}) {
  const entries = Object.entries(weights);
  const nodes = entries.map(([name], i) =>
    join(field(1, `x${i}`), field(1, name), field(2, `x${i + 1}`), field(3, places[i] ?? ""), field(4, "MatMul")),
  );
  return model({ nodes, tensors: order(entries.map(([name, { shape, values }]) => floats(name, shape, values))) });
}

/** Weights without a graph, as in a checkpoint. */
const loose = (weights) =>
  model({ tensors: Object.entries(weights).map(([name, { shape, values }]) => floats(name, shape, values)) });
const numbered = (weights, first = 0) => Object.fromEntries(weights.map((each, i) => [`t${first + i}`, each]));
const shuffled = (items) =>
  items
    .map((item) => [random.float(), item])
    .sort(([a], [b]) => a - b)
    .map(([, item]) => item);
const compare = async (reference, candidate, options) =>
  compareModels(await openModel(reference), await openModel(candidate), options);
const lines = (pairs) =>
  pairs
    .map(
      ({ reference, candidate, matchedBy, transposed }) =>
        `${reference.name} ${candidate.name} ${matchedBy}${transposed ? " T" : ""}`,
    )
    .sort();
const names = (infos) => infos.map(({ name }) => name);
const PLACES = ["/a/MatMul", "/b/MatMul", "/c/MatMul"];

test("equal counters are not equal layers: the place decides", async () => {
  const weights = random.list(3, () => weight(8, 9));
  const found = await compare(
    chain(numbered(weights), { places: PLACES }),
    chain(numbered(weights, 1), { places: PLACES }),
  );
  assert.deepEqual(lines(found.pairs), ["t0 t1 graph", "t1 t2 graph", "t2 t3 graph"]);
});

for (const [count, shape] of [
  [5, [40, 24]],
  [5, [24, 24]],
  [5, [300]],
  [5, [6, 20, 3, 3]],
  [1500, [12, 12]],
]) {
  test(`${count} noisy weights of [${shape}] find their partners without names, shuffled`, async () => {
    const weights = random.list(count, () => weight(...shape));
    const order = shuffled([...weights.keys()]);
    const isTurned = (i) => shape.length === 2 && shape[0] !== shape[1] && i % 2 === 1;
    const candidates = order.map((i) => noisy(isTurned(i) ? turned(weights[i]) : weights[i]));
    const found = await compare(loose(numbered(weights)), loose(numbered(candidates, count)));
    assert.deepEqual(
      lines(found.pairs),
      order.map((i, place) => `t${i} t${count + place} values${isTurned(i) ? " T" : ""}`).sort(),
    );
    assert.equal(found.summary.coverage, 1);
  });
}

test("unrelated models have no pairs, although their counters and shapes are the same", async () => {
  const [reference, candidate] = random.list(2, () => chain(numbered(random.list(40, () => weight(16, 16)))));
  const { pairs, verdict, summary, onlyInCandidate } = await compare(reference, candidate);
  assert.deepEqual(
    [pairs, verdict.result, summary.sqnrDb, summary.coverage, onlyInCandidate.length],
    [[], "different", null, 0, 40],
  );
});

test("values never overrule a name and a place together, and a place overrules a name", async () => {
  const [a, b] = [weight(8, 9), weight(8, 9)];
  const reference = chain({ first: a, second: b }, { places: PLACES });
  const swapped = await compare(reference, chain({ first: b, second: a }, { places: PLACES }));
  assert.deepEqual(lines(swapped.pairs), ["first first name", "second second name"]);
  const renamed = await compare(reference, chain({ second: a, first: b }, { places: PLACES }));
  assert.deepEqual(lines(renamed.pairs), ["first second graph", "second first graph"]);
});

test("a ruined layer keeps its partner by its place, its neighbours or the outline of its name", async () => {
  const [a, b, c] = random.list(3, () => weight(8, 9));
  const ruined = [a, weight(8, 9), c];
  const named = (name) => (weights) => loose(Object.fromEntries(weights.map((each, i) => [name(i), each])));
  for (const [reference, candidate, line] of [
    [chain(numbered([a, b, c]), { places: PLACES }), chain(numbered(ruined, 7), { places: PLACES }), "t1 t8 graph"],
    [chain(numbered([a, b, c]), { places: PLACES }), chain(numbered(ruined, 7), { order: shuffled }), "t1 t8 graph"],
    [
      named((i) => `model.${i}.self_attn.out.weight`)([a, b, c]),
      named((i) => `${i}.attn.out.MatMul.weight`)(ruined),
      "model.1.self_attn.out.weight 1.attn.out.MatMul.weight name",
    ],
  ]) {
    const { pairs } = await compare(reference, candidate);
    assert.deepEqual([pairs.length, lines(pairs.slice(0, 1))], [3, [line]]);
  }
});

test("a new layer gets no partner, not even one that was removed", async () => {
  const [a, b, c, d] = random.list(4, () => weight(8, 9));
  const replaced = await compare(chain({ a, b, gone: c }), chain({ a, b, added: d }));
  assert.deepEqual([names(replaced.onlyInReference), names(replaced.onlyInCandidate)], [["gone"], ["added"]]);
  const inserted = await compare(chain(numbered([a, b, c])), chain(numbered([a, d, b, c])));
  assert.deepEqual([inserted.summary.sqnrDb, names(inserted.onlyInCandidate)], [Infinity, ["t1"]]);
});

test("two graphs say which way round a square weight is, whatever its values say", async () => {
  const w = weight(20, 20);
  assert.deepEqual(lines((await compare(chain({ w }), chain({ w: turned(w) }))).pairs), ["w w name"]);
});

test("without a graph or an oblong sibling, the values say which way round a square weight is", async () => {
  const w = weight(20, 20);
  assert.deepEqual(lines((await compare(loose({ w }), chain({ w: noisy(turned(w)) }))).pairs), ["w w name T"]);
  assert.deepEqual(lines((await compare(loose({ w }), chain({ w: weight(20, 20) }))).pairs), ["w w name"]);
});

test("weights that are pruned in the middle are still told apart", async () => {
  const weights = random.list(4, () => weight(64, 48));
  for (const { values } of weights) values.fill(0, 16 * 48, 48 * 48);
  const found = await compare(loose(numbered(weights)), loose(numbered(weights.toReversed(), 4)));
  assert.deepEqual([found.summary.sqnrDb, found.summary.coverage], [Infinity, 1]);
});

test("a Conv of 1 by 1 pairs with the matrix that it was", async () => {
  const w = weight(8, 9);
  const { pairs } = await compare(loose({ w }), loose({ w: { ...w, shape: [8, 9, 1, 1] } }));
  assert.equal(pairs[0].sqnrDb, Infinity);
});

test("a tied weight has several partners, in either direction", async () => {
  const [table, other] = [weight(50, 16), weight(50, 16)];
  const [tied, untied] = [loose({ table }), loose({ table, head: noisy(turned(table)), other })];
  const found = await compare(tied, untied);
  assert.deepEqual(
    [lines(found.pairs), names(found.onlyInCandidate)],
    [["table head values T", "table table name"], ["other"]],
  );
  assert.equal(found.summary.coverage, 1);
  assert.equal((await compare(untied, tied)).summary.coverage, 2 / 3);
});

for (const isTurned of [false, true]) {
  test(`Q, K and V are found in one${isTurned ? " transposed" : ""} matrix and bias, in either direction`, async () => {
    const parts = {
      q: weight(24, 24),
      k: weight(8, 24),
      v: weight(8, 24),
      qb: weight(24),
      kb: weight(8),
      vb: weight(8),
    };
    const matrix = stacked(parts.q, parts.k, parts.v);
    const fused = { qkv: isTurned ? turned(matrix) : matrix, bias: stacked(parts.qb, parts.kb, parts.vb) };
    const models = [await openModel(loose(parts)), await openModel(loose(fused))];
    const ranges = { q: [0, 24], k: [24, 32], v: [32, 40] };
    for (const [whole, cut, sides] of [
      ["reference", "candidate", models],
      ["candidate", "reference", models.toReversed()],
    ]) {
      const { pairs, summary, onlyInReference, onlyInCandidate } = await compareModels(...sides);
      assert.deepEqual([onlyInReference, onlyInCandidate, pairs.length], [[], [], 6]);
      assert.deepEqual([summary.sqnrDb, summary.coverage], [Infinity, 1]);
      for (const pair of pairs) {
        const { name, shape } = pair[whole];
        const isTransposed = isTurned && shape.length === 2;
        assert.equal(pair.transposed, isTransposed);
        assert.deepEqual(pair[`${cut}Slice`], isTransposed ? [null, ranges[name]] : [ranges[name[0]]]);
        assert.deepEqual(pair[`${whole}Slice`], []);
        assert.ok((await errorOverview(...sides, pair, { rows: 2, columns: 2 })).max.every((error) => error === 0));
      }
    }
  });
}

test("a ruined part of a fused matrix keeps its partner", async () => {
  const [q, k, v] = random.list(3, () => weight(16, 16));
  const { pairs } = await compare(loose({ q, k, v }), loose({ qkv: turned(stacked(q, weight(16, 16), v)) }));
  assert.deepEqual([lines(pairs.slice(0, 1)), pairs[0].candidateSlice], [["k qkv graph T"], [null, [16, 32]]]);
});

test("a stack of experts pairs with each of them", async () => {
  const experts = random.list(9, () => weight(8, 12));
  const { pairs, summary } = await compare(
    loose(numbered(experts)),
    loose({ experts: { ...stacked(...experts), shape: [9, 8, 12] } }),
  );
  assert.deepEqual([pairs.length, summary.sqnrDb, summary.coverage], [9, Infinity, 1]);
});

test("a caller's pairs come first, and must fit", async () => {
  const [a, b] = [weight(8, 8), weight(8, 8)];
  const [reference, candidate] = [loose({ a, b }), loose({ a, b, long: weight(9, 8) })];
  const found = await compare(reference, candidate, { pairs: [{ reference: "a", candidate: 1, transposed: true }] });
  assert.ok(lines(found.pairs).includes("a b caller T") && !lines(found.pairs).includes("a a name"));
  await rejectsCode(
    compare(reference, candidate, { pairs: [{ reference: "a", candidate: "long" }] }),
    "INVALID_ARGUMENT",
  );
  await rejectsCode(compare(reference, candidate, { pairs: [{ reference: "a", candidate: "c" }] }), "NOT_FOUND");
  for (const options of [{ pairs: 1 }, { pairs: [null] }, { filter: "a" }])
    await rejectsCode(compare(reference, candidate, options), "INVALID_ARGUMENT");
});

test("the pairs of a comparison can be given back to it", async () => {
  const weights = { column: weight(9, 1), matrix: weight(4, 6) };
  const models = [loose(weights), loose({ column: turned(weights.column), matrix: turned(weights.matrix) })];
  const { pairs } = await compare(...models, { pairs: (await compare(...models)).pairs });
  assert.deepEqual(lines(pairs), ["column column caller T", "matrix matrix caller T"]);
  assert.ok(pairs.every(({ sqnrDb }) => sqnrDb === Infinity));
});

test("a filter leaves tensors unread and unlisted, with their partners", async () => {
  const weights = { wanted: weight(8, 9), large: weight(900, 800) };
  const bytes = loose({ ...weights, gone: weight(7) });
  const source = recordingSource(bytes);
  const found = await compare(source, loose(weights), { filter: ({ name }) => name === "wanted" });
  assert.deepEqual(
    [lines(found.pairs), found.onlyInReference, found.onlyInCandidate],
    [["wanted wanted name"], [], []],
  );
  assert.deepEqual(found.summary, {
    sqnrDb: Infinity,
    changedSqnrDb: null,
    worstSqnrDb: null,
    coverage: 1,
    referenceBytes: 288,
    candidateBytes: 288,
    bitsPerWeight: 32,
  });
  assert.ok(source.fetched < bytes.length / 10);
});

test("the summary is over weights alone, and counts their scales and zero points", async () => {
  const reference = model({
    tensors: [
      floats("w", [2, 2], [3, 4, 0, 0]),
      floats("b", [2], [5, 0]),
      floats("lost", [2], [1, 2]),
      floats("epsilon", [], [1]),
    ],
  });
  const candidate = model({
    nodes: [node("DequantizeLinear", ["w", "s", "z"], ["y"], { axis: 0 })],
    tensors: [
      tensor("w", "int8", [2, 2], [3, 4, 0, 1]),
      floats("s", [2], [1, 0.5]),
      tensor("z", "int8", [2], [0, 0]),
      floats("b", [2], [5, 0.5]),
      floats("epsilon", [], [9]),
    ],
  });
  const { sqnrDb, changedSqnrDb, worstSqnrDb, ...rest } = (await compare(reference, candidate)).summary;
  for (const db of [sqnrDb, changedSqnrDb, worstSqnrDb]) near(db, 20, 1e-9);
  assert.deepEqual(rest, { coverage: 6 / 8, referenceBytes: 32, candidateBytes: 22, bitsPerWeight: (8 * 22) / 6 });
});
