// Each rule of the verdict, with a right copy that must pass and a wrong one that must fail.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Tensor } from "onnx-tensors";
import { encodeGguf } from "../../demo/gguf.mjs";
import { near, rejectsCode } from "../support/assertions.mjs";
import { checkpoint, compared, exported, joined, judged, mapped, permuted, weightMaker } from "../support/copies.mjs";
import { entry, floats, model, node, tensor } from "../support/onnx.mjs";
import { field, join } from "../support/protobuf.mjs";
import { Random } from "../support/random.mjs";
import { safetensors } from "../support/safetensors.mjs";

const random = new Random("verdict");
const weight = weightMaker(random);
const [q, k, v, up] = [weight(32, 32), weight(32, 32), weight(32, 32), weight(64, 32)];
const bias = weight(64);
const BLOCK = { "h.0.query.weight": q, "h.0.key.weight": k, "h.0.value.weight": v, "h.0.up.weight": up };
const REFERENCE = checkpoint(BLOCK);
const linear = (module, matrix) => [`h.0/${module}`, "MatMul", { ...matrix, ...permuted(matrix) }];
const block = (changes, ...more) =>
  exported(...Object.entries({ query: q, key: k, value: v, up, ...changes }).map((each) => linear(...each)), ...more);
const noisy = (matrix, size) => mapped(matrix, (value) => value + size * (random.float() - 0.5));

test("two exchanged weights are named, and no limit on SQNR excuses them", async () => {
  assert.equal(await judged(REFERENCE, block()), "identical");
  for (const options of [{}, { minSqnrDb: -100 }]) {
    const { verdict, pairs } = await compared(REFERENCE, block({ query: v, value: q }), options);
    assert.deepEqual(verdict.reasons.toSorted(), [
      'In the place of "h.0.query.weight", the candidate holds the reference\'s "h.0.value.weight".',
      'In the place of "h.0.value.weight", the candidate holds the reference\'s "h.0.query.weight".',
    ]);
    assert.deepEqual(
      [verdict.result, ...pairs.map(({ result }) => result)],
      ["different", "different", "different", "identical", "identical"],
    );
  }
});

/** Layers as PyTorch's newer exporter writes them: only a node's metadata names its module. */
function numbered(layers, { hasScopes, biases = [] }) {
  const scopes = (name) => hasScopes && entry(9, "pkg.torch.onnx.name_scopes", `['', 'h.0', 'h.0.${name}', 'linear']`);
  const layerOf = ([name, matrix], i) => ({
    tensors: [
      floats(`val_${i}`, matrix.shape.toReversed(), permuted(matrix).values),
      ...(biases[i] ? [floats(`val_1${i}`, [32], biases[i].values)] : []),
    ],
    nodes: [
      join(
        field(1, "x"),
        field(1, `val_${i}`),
        field(2, `mm_${i}`),
        field(4, "MatMul"),
        entry(9, "pkg.torch.onnx.stack_trace", "t".repeat(3000)),
        scopes(name),
      ),
      ...(biases[i] ? [join(field(1, `mm_${i}`), field(1, `val_1${i}`), field(2, `add_${i}`), field(4, "Add"))] : []),
    ],
  });
  const all = Object.entries(layers).map(layerOf);
  return model({ tensors: all.flatMap(({ tensors }) => tensors), nodes: all.flatMap(({ nodes }) => nodes) });
}

test("a weight with a counter for a name has its place from its node's metadata, or else from its bias", async () => {
  const [right, wrong] = [
    { query: q, key: k, value: v, up },
    { query: q, key: v, value: k, up },
  ];
  assert.equal(await judged(REFERENCE, numbered(right, { hasScopes: true })), "identical");
  assert.equal(await judged(REFERENCE, numbered(wrong, { hasScopes: true })), "different: misplaced");
  const biases = [weight(32), weight(32), weight(32)];
  const reference = checkpoint({
    ...BLOCK,
    "h.0.query.bias": biases[0],
    "h.0.key.bias": biases[1],
    "h.0.value.bias": biases[2],
  });
  assert.equal(await judged(reference, numbered(right, { biases })), "identical");
  assert.equal(await judged(reference, numbered(wrong, { biases })), "different: misplaced");
});

test("square weights that are all transposed are turned against their oblong sibling", async () => {
  const turned = block({ query: permuted(q), key: permuted(k), value: permuted(v) });
  assert.equal(await judged(REFERENCE, turned, { minSqnrDb: -100 }), "different: turned");
});

test("one transposed layer of a checkpoint is turned, square or not", async () => {
  assert.equal(await judged(REFERENCE, checkpoint({ ...BLOCK, "h.0.key.weight": permuted(k) })), "different: turned");
  assert.equal(await judged(REFERENCE, checkpoint({ ...BLOCK, "h.0.up.weight": permuted(up) })), "different: turned");
});

test("square weights alone, stored as no Linear would store them, are unknown", async () => {
  assert.equal(await judged(checkpoint({ "h.0.query.weight": q }), exported(linear("query", q))), "identical");
  assert.equal(
    await judged(checkpoint({ "h.0.query.weight": q }), exported(linear("query", permuted(q)))),
    "unknown: turned",
  );
});

test("a fused weight must have Q, K and V in that order", async () => {
  const fused = (...parts) => exported(linear("qkv", joined(...parts)), linear("up", up));
  assert.equal(await judged(REFERENCE, fused(q, k, v)), "identical");
  assert.equal(await judged(REFERENCE, fused(k, q, v)), "different: misplaced");
  assert.equal(await judged(fused(k, q, v), REFERENCE), "different: misplaced");
});

test("codes explain an error of their steps, with a margin, and no more", async () => {
  const scale = 1 / 127;
  assert.equal(await judged(REFERENCE, block({ up: { ...up, scale } })), "rounded");
  assert.equal(await judged(REFERENCE, block({ up: { ...noisy(up, 2 * scale), scale } })), "rounded");
  const wrong = {
    stale: { ...noisy(up, 6 * scale), scale },
    clipped: { ...up, scale: scale / 2 },
    "one value": { ...mapped(up, (value, i) => (i === 9 ? value - 0.2 * Math.sign(value) : value)), scale },
    "steps far too coarse": { ...up, scale: 40 * scale },
  };
  for (const [name, changed] of Object.entries(wrong))
    assert.equal(await judged(REFERENCE, block({ up: changed })), "different: error", name);
});

test("4-bit codes explain no outlier and no idle range, however good the SQNR", async () => {
  const large = weight(256, 128);
  const int4 = (values, scaleOf = () => 1 / 7) => {
    const scales = Float32Array.from({ length: values.length / 32 }, (_, block) => scaleOf(block));
    const codes = Array.from(values, (value, i) => Math.round(value / scales[i >> 5]));
    const stored = Tensor.from(codes, large.shape, { dtype: "int4" }).bytes;
    return model({
      tensors: [tensor("w_quantized", "int4", large.shape, stored), floats("w_scale", [256, 4], scales)],
      nodes: [node("DequantizeLinear", ["w_quantized", "w_scale"], ["w"], { axis: 1, block_size: 32 })],
    });
  };
  const spiked = mapped(large, (value, i) => (i === 9 ? 5 : value));
  const cases = {
    right: [large, int4(large.values), "rounded"],
    "a spike that its block's scale holds": [spiked, int4(spiked.values, (block) => (block ? 1 : 5) / 7), "rounded"],
    "a spike that is lost": [spiked, int4(large.values), "different: error"],
    "one block of zeros": [large, int4(large.values, (block) => (block ? 1 / 7 : 9)), "different: error"],
  };
  for (const [name, [w, candidate, expected]] of Object.entries(cases)) {
    assert.ok((await compared(checkpoint({ w }), candidate)).pairs[0].sqnrDb > 19, name);
    assert.equal(await judged(checkpoint({ w }), candidate), expected, name);
  }
});

test("ggml's blocks explain no value that is off by half of the largest", async () => {
  const large = weight(256, 128);
  const spiked = mapped(large, (value, i) => (i === 9 ? 5 : value));
  const blocks = ({ shape, values }, properties = {}) =>
    encodeGguf([{ name: "w", type: "Q4_0", shape, values }], properties);
  assert.equal(await judged(checkpoint({ w: spiked }), blocks(spiked)), "rounded");
  assert.equal(await judged(checkpoint({ w: spiked }), blocks(large)), "different: error");
  assert.equal(await judged(checkpoint({ w: large }), blocks(spiked)), "different: error");
  assert.equal(await judged(blocks(spiked), checkpoint({ w: large })), "different: error");
  assert.equal(
    await judged(checkpoint({ w: spiked }), blocks(large, { "quantize.imatrix.file": "i.gguf" })),
    "rounded",
  );
});

test("bfloat16 explains its own rounding of each value, and no more", async () => {
  const cut = ({ values }) => Uint16Array.from(new Uint32Array(values.buffer), (bits) => bits >>> 16);
  const narrow = (matrix) => safetensors([["w", "BF16", matrix.shape, cut(matrix)]]);
  assert.equal(await judged(checkpoint({ w: up }), narrow(up)), "rounded");
  const changed = mapped(up, (value, i) => (i === 100 ? 1.05 * value : value));
  assert.equal(await judged(checkpoint({ w: up }), narrow(changed)), "different: error");
});

test("minSqnrDb replaces the limit on error, in both directions", async () => {
  const [stale, rounded] = [block({ up: noisy(up, 0.01) }), block({ up: { ...up, scale: 1 / 127 } })];
  assert.equal(await judged(REFERENCE, stale), "different: error");
  assert.equal(await judged(REFERENCE, stale, { minSqnrDb: 40 }), "rounded");
  assert.equal(await judged(REFERENCE, rounded, { minSqnrDb: 60 }), "different: error");
  for (const options of [{ minSqnrDb: NaN }, { minSqnrDb: "20" }, { minCoverage: 99 }, { minSqnr: 20 }])
    await rejectsCode(compared(REFERENCE, stale, options), "INVALID_ARGUMENT");
});

test("a reason says what probably happened to a weight", async () => {
  const reason = async (changed) => (await compared(REFERENCE, block({ up: changed }))).verdict.reasons[0];
  assert.match(await reason(mapped(up, (value) => value / 2)), /^"h.0.up.weight" is scaled to 50%/);
  assert.match(await reason(mapped(up, () => 0)), /is all zeros in the candidate/);
  assert.match(await reason({ ...up, values: up.values.toReversed() }), /values in another order/);
  assert.match(await reason(weight(64, 32)), /nothing in common/);
  assert.match(
    await reason(mapped(up, (value, i) => (i === 0 ? NaN : value))),
    /NaN or infinite on one side only, in 1 /,
  );
});

test("a bias, a norm or an adapter may not be lost, but a bias of zeros or a whole head may", async () => {
  const withMore = (more) => judged(checkpoint({ ...BLOCK, ...more }), block());
  assert.equal(await withMore({ "h.0.up.bias": bias }), "different: lost");
  assert.equal(await withMore({ "h.0.norm.weight": weight(32) }), "different: lost");
  assert.equal(
    await withMore({ "h.0.up.lora_A.weight": weight(1, 32), "h.0.up.lora_B.weight": weight(64, 1) }),
    "different: lost",
  );
  assert.equal(await withMore({ "h.0.up.bias": mapped(bias, () => 0) }), "identical");
  const { verdict } = await compared(
    checkpoint({ ...BLOCK, "head.weight": weight(2, 8), "head.bias": weight(2) }),
    block(),
  );
  assert.deepEqual(
    [verdict.result, verdict.reasons],
    ["identical", ['The 2 weights of "head" are only in the reference.']],
  );
});

test("a bias that is still in the file, but that no node takes, is lost", async () => {
  const tensors = [floats("fc.weight", up.shape, up.values), floats("fc.bias", bias.shape, bias.values)];
  const gemm = (...inputs) => model({ tensors, nodes: [node("Gemm", ["x", ...inputs], ["y"], { transB: 1 })] });
  for (const reference of [checkpoint({ "fc.weight": up, "fc.bias": bias }), gemm("fc.weight", "fc.bias")]) {
    assert.equal(await judged(reference, gemm("fc.weight", "fc.bias")), "identical");
    assert.equal(await judged(reference, gemm("fc.weight")), "different: lost");
  }
});

test("a weight of no origin is different, unless an exporter worked it out or the caller leaves it out", async () => {
  const withHead = (head) => block({}, ["head", "MatMul", head]);
  assert.equal(await judged(REFERENCE, withHead(weight(64, 10))), "different: noOrigin");
  assert.equal(await judged(REFERENCE, withHead(mapped(weight(64, 10), (_, i) => Math.cos(i)))), "identical");
  const filterCandidate = ({ label }) => label !== "head.weight";
  assert.equal(await judged(REFERENCE, withHead(weight(64, 10)), { filterCandidate }), "identical");
  assert.equal(await judged(REFERENCE, block({}, ["odd", "Mul", weight(5, 64)])), "unknown: noOrigin");
});

test("a constant input of a layer is not taken for a learned weight", async () => {
  const fed = (input) =>
    model({
      tensors: [floats("val_1", input.shape, input.values), floats("fc.weight", [32, 64], permuted(up).values)],
      nodes: [node("MatMul", ["val_1", "fc.weight"], ["y"])],
    });
  assert.equal(await judged(checkpoint({ "fc.weight": up }), fed(mapped(weight(5, 32), () => 0))), "identical");
  assert.equal(await judged(checkpoint({ "fc.weight": up }), fed(weight(5, 32))), "unknown: noOrigin");
});

test("too little coverage is unknown, and a mask does not count towards it", async () => {
  const reference = checkpoint({ ...BLOCK, "decoder.weight": weight(50, 50) });
  assert.equal(await judged(reference, block()), "unknown: coverage");
  assert.equal(await judged(reference, block(), { minCoverage: 0.5 }), "identical");
  const mask = mapped(weight(1, 1, 50, 50), (_, i) => Number(i % 50 <= i / 50));
  assert.equal(await judged(checkpoint({ ...BLOCK, "h.0.attn.bias": mask }), block()), "identical");
  assert.equal(await judged(model({}), model({})), "unknown: coverage");
});

test("a constant may be clamped as a mask or a bound, but not changed", async () => {
  const withConstant = (value) => block({}, ["h.0", "Div", { shape: [], values: [value] }]);
  const cases = [
    [8, 1, "different: constant"],
    [1e4, 1e6, "different: constant"],
    [1e5, Infinity, "different: nonFinite"],
    [Math.SQRT1_2, Math.SQRT1_2 + 6e-8, "rounded"],
    [-3.4e38, -1e4, "rounded"],
    [-Infinity, -65504, "rounded"],
  ];
  for (const [from, to, expected] of cases)
    assert.equal(await judged(withConstant(from), withConstant(to)), expected, `${from}`);
});

test("the headline figures leave out what did not change, and are null for NaN", async () => {
  const large = mapped(q, (value) => 1000 * value);
  const reference = checkpoint({ large, a: k, b: v });
  const scaled = (matrix, factor) => mapped(matrix, (value) => factor * value);
  const { summary } = await compared(reference, checkpoint({ large, a: scaled(k, 1.1), b: scaled(v, 1.1) }));
  near(summary.changedSqnrDb, 20, 1e-3);
  near(summary.worstSqnrDb, 20, 1e-3);
  assert.ok(summary.sqnrDb > 70);
  const ruined = await compared(reference, checkpoint({ large, a: scaled(k, NaN), b: v }));
  const { sqnrDb, changedSqnrDb, worstSqnrDb } = ruined.summary;
  assert.deepEqual([sqnrDb, changedSqnrDb, worstSqnrDb, ruined.pairs[0].sqnrDb], [null, null, null, -Infinity]);
});
