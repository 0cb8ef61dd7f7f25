// What exporters do to weights. Each is done here in plain JavaScript, once rightly and once wrongly.
import assert from "node:assert/strict";
import { test } from "node:test";
import { compareModels, errorByAxis, errorOverview, openModel } from "onnx-tensors";
import { rejectsCode } from "../support/assertions.mjs";
import {
  checkpoint,
  compared,
  exported,
  joined,
  judged,
  mapped,
  permuted,
  reshaped,
  weightMaker,
} from "../support/copies.mjs";
import { gguf } from "../support/gguf.mjs";
import { Random } from "../support/random.mjs";

const weight = weightMaker(new Random("conversions"));
const prefixed = (module, weights) =>
  Object.fromEntries(Object.entries(weights).map(([leaf, each]) => [module + leaf, each]));
const batchNorm = (width) => ({
  weight: weight(width),
  bias: weight(width),
  running_mean: weight(width),
  running_var: mapped(weight(width), (value) => value + 1.1),
});

/** The kernel and the bias of a convolution with the norm folded in. */
function folded(kernel, norm, epsilon = 1e-5) {
  const factor = (channel) => norm.weight.values[channel] / Math.sqrt(norm.running_var.values[channel] + epsilon);
  return [
    mapped(kernel, (value, i) => value * factor(Math.floor((i * kernel.shape[0]) / kernel.values.length))),
    mapped(norm.bias, (value, i) => value - norm.running_mean.values[i] * factor(i)),
  ];
}

const [first, second, one, two] = [weight(16, 16, 3, 3), weight(16, 16, 3, 3), batchNorm(16), batchNorm(16)];
const RESIDUAL = checkpoint({
  "conv1.weight": first,
  "conv2.weight": second,
  ...prefixed("bn1.", one),
  ...prefixed("bn2.", two),
});
const residual = (norm1, norm2) =>
  exported(["conv1", "Conv", ...folded(first, norm1)], ["conv2", "Conv", ...folded(second, norm2)]);

test("each batch norm is folded into its own layer, in either direction", async () => {
  assert.equal(await judged(RESIDUAL, residual(one, two)), "rounded");
  assert.equal(await judged(residual(one, two), RESIDUAL), "rounded");
  assert.match(await judged(RESIDUAL, residual(two, one)), /^different/);
  const forgetful = {
    ...two,
    running_mean: mapped(two.running_mean, () => 0),
    running_var: mapped(two.running_var, () => 1),
  };
  assert.match(await judged(RESIDUAL, residual(one, forgetful)), /^different/);
});

test("a folded bias stays with its kernel, though nothing names it", async () => {
  const [[kernel1, bias1], [kernel2, bias2]] = [folded(first, one), folded(second, two)];
  const anonymous = (...biases) => exported(["t1", "Conv", kernel1, biases[0]], ["t2", "Conv", kernel2, biases[1]]);
  assert.equal(await judged(RESIDUAL, anonymous(bias1, bias2)), "rounded");
  assert.equal(await judged(RESIDUAL, anonymous(bias2, bias1)), "different: misplaced");
});

test("a graph says which layer a batch norm follows, and its epsilon", async () => {
  const unfolded = exported(["conv", "Conv", first], ["bn", "BatchNormalization", ...Object.values(one)]);
  assert.equal(await judged(unfolded, exported(["conv", "Conv", ...folded(first, one)])), "rounded");
  assert.equal(await judged(unfolded, exported(["conv", "Conv", ...folded(first, one, 1e-3)])), "different: error");
});

test("a frozen batch norm becomes one factor and one bias", async () => {
  const [factor, bias] = folded(
    mapped(weight(16, 1, 1), () => 1),
    one,
  );
  const frozen = exported(["conv", "Conv", first], ["bn", "Mul", factor], ["bn", "Add", reshaped(bias, 16, 1, 1)]);
  assert.equal(await judged(checkpoint({ "conv.weight": first, ...prefixed("bn.", one) }), frozen), "rounded");
});

test("a converted pair brings its conversion to errorByAxis, and a copy without it is refused", async () => {
  const models = [await openModel(RESIDUAL), await openModel(residual(one, two))];
  const { pairs, onlyInReference, summary } = await compareModels(...models);
  const pair = pairs.find(({ reference }) => reference.name === "conv1.weight");
  assert.deepEqual([pair.conversion, onlyInReference, summary.coverage], ["batch norm folded in", [], 1]);
  assert.ok((await errorByAxis(...models, { ...pair }, 0)).sqnrDb.every((db) => db > 120));
  await rejectsCode(
    errorByAxis(...models, { reference: "conv1.weight", candidate: 0, conversion: pair.conversion }, 0),
    "INVALID_ARGUMENT",
  );
  assert.equal((await compareModels(...models, { pairs })).verdict.result, "rounded");
});

test("Keras' kernels are channels-last, depthwise and 1 by 1 too, with their norms folded in", async () => {
  const [kernel, depthwise, pointwise] = [weight(16, 8, 3, 3), weight(16, 1, 3, 3), weight(16, 16, 1, 1)];
  const keras = checkpoint({
    "conv2d/kernel": permuted(kernel, [2, 3, 1, 0]),
    "depthwise_conv2d/kernel": permuted(depthwise, [2, 3, 0, 1]),
    "conv2d_1/kernel": permuted(pointwise, [2, 3, 1, 0]),
    ...prefixed("batch_normalization/", {
      gamma: one.weight,
      beta: one.bias,
      moving_mean: one.running_mean,
      moving_variance: one.running_var,
    }),
  });
  const candidate = (last) =>
    exported(["a", "Conv", kernel], ["b", "Conv", ...folded(depthwise, one, 1e-3)], ["c", "Conv", last]);
  assert.equal(await judged(keras, candidate(pointwise)), "rounded");
  assert.match(await judged(keras, candidate(permuted(pointwise, [1, 0, 2, 3]))), /^different/);
  const models = [await openModel(keras), await openModel(candidate(pointwise))];
  const pair = (await compareModels(...models)).pairs.find(({ reference }) => reference.name === "conv2d/kernel");
  assert.deepEqual([...(await errorOverview(...models, pair, { rows: 1, columns: 1 })).max], [0]);
});

test("axes may be joined, but not mixed", async () => {
  const kernel = weight(24, 4, 5);
  const against = (matrix) =>
    judged(checkpoint({ "query/kernel": kernel }), exported(["query", "MatMul", reshaped(matrix, 24, 20)]));
  assert.equal(await against(kernel), "identical");
  assert.match(await against(permuted(kernel, [0, 2, 1])), /^different/);
});

test("weight normalization is folded in", async () => {
  const [direction, lengths] = [weight(16, 8, 3), weight(16, 1, 1)];
  const length = (row) => Math.hypot(...direction.values.subarray(24 * row, 24 * row + 24));
  const product = mapped(
    direction,
    (value, i) => (value * lengths.values[Math.floor(i / 24)]) / length(Math.floor(i / 24)),
  );
  for (const [g, v] of [
    ["weight_g", "weight_v"],
    ["parametrizations.weight.original0", "parametrizations.weight.original1"],
  ]) {
    const reference = checkpoint(prefixed("conv.", { [g]: lengths, [v]: direction }));
    assert.equal(await judged(reference, exported(["conv", "Conv", product])), "rounded");
    assert.equal(await judged(reference, exported(["conv", "Conv", direction])), "different: error");
  }
});

for (const [operator, order] of [
  ["LSTM", [0, 3, 1, 2]],
  ["GRU", [1, 0, 2]],
]) {
  const gates = (...shape) => order.map(() => weight(...shape));
  const cell = () => ({ weight_ih: gates(16, 20), weight_hh: gates(16, 16), bias_ih: gates(16), bias_hh: gates(16) });
  const [forward, backward] = [cell(), cell()];
  const stored = (cell, suffix) =>
    Object.entries(cell).map(([name, parts]) => [`rnn.${name}_l0${suffix}`, joined(...parts)]);
  const reference = checkpoint(Object.fromEntries([...stored(forward, ""), ...stored(backward, "_reverse")]));
  const layer = (cells, order) => {
    const input = (...names) =>
      joined(
        ...cells.map((cell) => {
          const all = joined(...names.flatMap((name) => order.map((gate) => cell[name][gate])));
          return reshaped(all, 1, ...all.shape);
        }),
      );
    return exported(["rnn", operator, input("weight_ih"), input("weight_hh"), input("bias_ih", "bias_hh")]);
  };

  test(`the gates and the directions of an ${operator} have one right order`, async () => {
    const { verdict, summary, pairs } = await compared(reference, layer([forward, backward], order));
    assert.deepEqual([verdict.result, summary.coverage, pairs.length], ["identical", 1, 8 * order.length]);
    assert.equal(await judged(layer([forward, backward], order), reference), "identical");
    assert.equal(await judged(reference, layer([forward, backward], order.toSorted())), "different: misplaced");
    assert.equal(await judged(reference, layer([backward, forward], order)), "different: misplaced");
  });
}

test("Keras' LSTM has its matrices transposed, and one bias", async () => {
  const [inputs, states, biases] = [[16, 20], [16, 16], [16]].map((shape) => [0, 1, 2, 3].map(() => weight(...shape)));
  const keras = checkpoint(
    prefixed("lstm/cell/", {
      kernel: permuted(joined(...inputs)),
      recurrent_kernel: permuted(joined(...states)),
      bias: joined(...biases),
    }),
  );
  const onnx = ([i, f, c, o]) => joined(i, o, f, c);
  const layer = (rest) =>
    exported([
      "lstm",
      "LSTM",
      reshaped(onnx(inputs), 1, 64, 20),
      reshaped(onnx(states), 1, 64, 16),
      reshaped(joined(onnx(biases), rest), 1, 128),
    ]);
  assert.equal(await judged(keras, layer(mapped(weight(64), () => 0))), "identical");
  assert.equal(await judged(keras, layer(onnx(biases))), "different: noOrigin");
});

const converted = (architecture, weights, properties) =>
  gguf(
    Object.entries(weights).map(([name, { shape, values }]) => [name, "F32", shape, values]),
    { "general.architecture": architecture, ...prefixed(`${architecture}.attention.`, properties ?? {}) },
  );
/** In each head, row `2r + t` is the original's row `t * size / 2 + r`. */
const interleaved = (matrix, heads) =>
  reshaped(
    permuted(reshaped(matrix, heads, 2, matrix.shape[0] / heads / 2, matrix.shape[1]), [0, 2, 1, 3]),
    ...matrix.shape,
  );
const [query, key, output] = [weight(32, 32), weight(16, 32), weight(32, 32)];
const LLAMA = checkpoint(
  prefixed("model.layers.0.self_attn.", { "q_proj.weight": query, "k_proj.weight": key, "o_proj.weight": output }),
);
const attention = (architecture, q, k, o = output) =>
  converted(architecture, prefixed("blk.0.attn_", { "q.weight": q, "k.weight": k, "output.weight": o }), {
    head_count: 4,
    head_count_kv: 2,
  });

test("llama.cpp interleaves the rows of Q and K for Llama, and not for Qwen", async () => {
  const [q, k] = [interleaved(query, 4), interleaved(key, 2)];
  assert.equal(await judged(LLAMA, attention("llama", q, k)), "identical");
  assert.equal(await judged(attention("llama", q, k), attention("llama", q, k)), "identical");
  assert.equal(await judged(LLAMA, attention("qwen2", query, key)), "identical");
  assert.equal(await judged(LLAMA, attention("llama", query, key)), "different: error");
  assert.equal(await judged(LLAMA, attention("qwen2", q, k)), "different: error");
  assert.equal(await judged(LLAMA, attention("qwen2", output, key, query)), "different: misplaced");
  assert.equal(await judged(LLAMA, attention("newcomer", q, k)), "unknown: error");
});

test("llama.cpp adds 1 to Gemma's norms, and drops its tied head", async () => {
  const [table, gain] = [weight(40, 32), weight(32)];
  const gemma = checkpoint({ "model.embed_tokens.weight": table, "lm_head.weight": table, "model.norm.weight": gain });
  const against = (norm) =>
    judged(gemma, converted("gemma2", { "token_embd.weight": table, "output_norm.weight": norm }));
  assert.equal(await against(mapped(gain, (value) => value + 1)), "identical");
  assert.equal(await against(gain), "different: error");
});

test("llama.cpp transposes GPT-2's layers, the square one too", async () => {
  const wide = weight(32, 64);
  const gpt2 = checkpoint({ "h.0.mlp.c_fc.weight": wide, "h.0.attn.c_proj.weight": output });
  const against = (square) =>
    judged(gpt2, converted("gpt2", { "blk.0.ffn_up.weight": permuted(wide), "blk.0.attn_output.weight": square }));
  assert.equal(await against(permuted(output)), "identical");
  assert.equal(await against(output), "different: turned");
});

test("llama.cpp stacks experts in the order of their numbers", async () => {
  const experts = [0, 1, 2].map(() => weight(16, 32));
  const mixtral = checkpoint(
    Object.fromEntries(experts.map((each, i) => [`model.layers.0.block_sparse_moe.experts.${i}.w1.weight`, each])),
  );
  const against = (parts) =>
    judged(mixtral, converted("llama", { "blk.0.ffn_gate_exps.weight": reshaped(joined(...parts), 3, 16, 32) }));
  assert.equal(await against(experts), "identical");
  assert.equal(await against(experts.toReversed()), "different: misplaced");
});

test("the error of an interleaved pair is found in the reference's own rows, in any slice", async () => {
  const spoiled = mapped(key, (value, i) => (i === 5 * 32 + 7 ? value + 1 : value));
  const models = [
    await openModel(LLAMA),
    await openModel(attention("llama", interleaved(query, 4), interleaved(spoiled, 2))),
  ];
  const [pair] = (await compareModels(...models)).pairs;
  const { max } = await errorOverview(...models, pair, {
    slice: [
      [4, 7],
      [6, 8],
    ],
    rows: 3,
    columns: 2,
  });
  assert.deepEqual(Array.from(max, Math.round), [0, 0, 0, 1, 0, 0]);
  const { maxAbsError } = await errorByAxis(...models, pair, 0);
  assert.deepEqual(
    [...maxAbsError.keys()].filter((row) => maxAbsError[row] > 0),
    [5],
  );
});
