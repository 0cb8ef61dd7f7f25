// Running models, in both runtimes. Expected values are from tests/fixtures/make_runs.py.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { compareModels, openModel, Tensor } from "onnx-tensors";
import { checkOutputs, compareRuns, makeFeeds, runModel } from "onnx-tensors/run";
import { near, rejectsCode, sameValues } from "../support/assertions.mjs";
import { DTYPES } from "../support/dtypes.mjs";
import { fixture } from "../support/fixtures.mjs";
import { attribute, external, floats, model, node, port, tensor } from "../support/onnx.mjs";
import { Random } from "../support/random.mjs";
import { disagreements, EXPECTED_FINDINGS, findings, firstFinding, openRuns } from "../support/run-cases.mjs";
import { RUNTIMES } from "../support/runtimes.mjs";
import { safetensors } from "../support/safetensors.mjs";

const recorded = fixture("runs");
const { open, models, samples } = await openRuns({ openModel }, recorded);
const namesOf = (items) => items.map(({ name }) => name);
const x = Tensor.from([1, -2, 3], [3]);

/** A graph from "x" to "y". */
const graphOf = (nodes, parts, options) =>
  openModel(
    model({ inputs: [port("x", "float32", ["n"])], outputs: [port("y", "float32")], nodes, ...parts }),
    options,
  );

/** A runtime that counts its sessions, and tells `onRun` what each run gave. */
function watched({ InferenceSession, Tensor }, onRun = () => {}) {
  const sessions = { created: 0, open: 0 };
  async function create(...args) {
    const session = await InferenceSession.create(...args);
    sessions.created++;
    sessions.open++;
    return {
      run: (...args) => session.run(...args).then((results) => (onRun(results), results)),
      release: () => (sessions.open--, session.release()),
    };
  }
  return { runtime: { InferenceSession: { create }, Tensor }, sessions };
}

for (const [title, runtime] of Object.entries(RUNTIMES)) {
  describe(title, () => {
    const traced = { runtime, activations: true };

    test("activations equal Python's, and each fault is traced to its node", async () => {
      assert.deepEqual(await findings({ openModel, runModel, compareRuns }, runtime, recorded), EXPECTED_FINDINGS);
      const wrong = await runModel(models.swapped, samples[0], { runtime });
      assert.equal((await disagreements(wrong, await open(recorded.activations.sound), 1e-5))[0], "/h.1/act_output_0");
    });

    test("the figures over two samples are NumPy's", async () => {
      const { outputs, activations } = await compareRuns(models.sound, models.swapped, samples, traced);
      for (const [name, figures] of Object.entries(recorded.swapped)) {
        const found = [...outputs, ...activations].find((distance) => distance.name === name);
        for (const [key, value] of Object.entries(figures)) near(found[key], value, 1e-4, `${name} ${key}`);
      }
    });

    test("an output that is NaN has no good figure", async () => {
      const { outputs, nonFiniteOutputs } = await compareRuns(models.sound, models.nan, samples, { runtime });
      const [{ sqnrDb, cosine, maxAbsError, nonFiniteMismatches, top1Agreement }] = outputs;
      assert.deepEqual([sqnrDb, cosine, maxAbsError, top1Agreement], [-Infinity, NaN, Infinity, 0]);
      assert.deepEqual([nonFiniteMismatches, nonFiniteOutputs], [12 * 12, [{ name: "logits", sample: 0 }]]);
    });

    test("a small budget gives the same, from several runs that each keep to it", async () => {
      const sizes = [];
      const bytesOf = (results) =>
        Object.values({ ...results, logits: { data: new Uint8Array() } }).reduce(
          (sum, { data }) => sum + data.byteLength,
          0,
        );
      const small = { ...watched(runtime, (results) => sizes.push(bytesOf(results))), memoryBudget: 4000 };
      const options = { runtime: small.runtime, memoryBudget: small.memoryBudget };
      const run = await runModel(models.sound, samples[0], options);
      assert.deepEqual(await disagreements(run, await open(recorded.activations.sound), 1e-5), []);
      assert.deepEqual(
        await compareRuns(models.sound, models.swapped, samples, { ...options, activations: true }),
        await compareRuns(models.sound, models.swapped, samples, traced),
      );
      assert.ok(run.tensors.reduce((sum, { byteLength }) => sum + byteLength, 0) > 2 * small.memoryBudget);
      assert.ok(Math.max(...sizes) <= small.memoryBudget);
      assert.equal(small.sessions.open, 0);
    });

    test("a side file is handed to the runtime, and a missing one is named", async () => {
      const parts = { tensors: [external("w", "float32", [3], { location: "data/w.bin", offset: 4, length: 12 })] };
      const nodes = [node("Mul", ["x", "w"], ["product"]), node("Neg", ["product"], ["y"])];
      const externalData = { "data/w.bin": Float32Array.of(0, 2, 3, 4) };
      const run = await runModel(await graphOf(nodes, parts, { externalData }), { x }, { runtime });
      sameValues(await run.readFloat32("product"), [2, -6, 12]);
      await rejectsCode(runModel(await graphOf(nodes, parts), { x }, { runtime }), "EXTERNAL_DATA", /data\/w.bin/);
    });

    test("a run lists what cannot be returned, and leaves a subgraph's values to their node", async () => {
      const branch = (op) => attribute.graph({ nodes: [node(op, ["first"], [op])], outputs: [port(op, "float32")] });
      const nodes = [
        node("If", ["yes"], ["y"], { then_branch: branch("Neg"), else_branch: branch("Abs") }),
        node("SequenceConstruct", ["x", "x"], ["list"]),
        node("SequenceAt", ["list", "zero"], ["first"]),
        ...["bfloat16", "string", "float16", "bool"].map((to) => node("Cast", ["x"], [to], { to: DTYPES[to].id })),
      ];
      const tensors = [tensor("yes", "bool", [], [1]), tensor("zero", "int64", [], [0])];
      const run = await runModel(await graphOf(nodes, { tensors }), { x }, { runtime });
      assert.deepEqual(namesOf(run.tensors), ["list", "first", "y", "bfloat16", "string", "float16", "bool"]);
      for (const [name, reason] of Object.entries({ list: /sequence/, bfloat16: /bfloat16/, string: /strings/ }))
        assert.match(run.tensor(name).problem.message, reason);
      sameValues(await run.readFloat32("y"), [-1, 2, -3]);
      sameValues(await run.readFloat32("float16"), [1, -2, 3]);
      sameValues(await run.readFloat32("bool"), [1, 1, 1]);
      assert.deepEqual(run.tensor("y").producer, { node: "y_node", opType: "If" });
    });

    test("a name inside a subgraph is not the outer value of that name", async () => {
      const body = attribute.graph({
        inputs: [port("turn", "int64", []), port("go", "bool", []), port("y", "float32", ["n"])],
        nodes: [node("Identity", ["go"], ["again"]), node("Add", ["y", "y"], ["doubled"])],
        outputs: [port("again", "bool", []), port("doubled", "float32", ["n"])],
      });
      const tensors = [tensor("turns", "int64", [], [2]), tensor("yes", "bool", [], [1])];
      const endingIn = (op) =>
        graphOf([node("Loop", ["turns", "yes", "x"], ["looped"], { body }), node(op, ["looped"], ["y"])], { tensors });
      const run = await runModel(await endingIn("Neg"), { x }, { runtime });
      assert.deepEqual(namesOf(run.tensors), ["looped", "y"]);
      sameValues(await run.readFloat32("y"), [-4, 8, -12]);
      const { outputs, culprit } = await compareRuns(await endingIn("Neg"), await endingIn("Abs"), [{ x }], traced);
      assert.deepEqual([outputs[0].maxAbsError, culprit.name], [24, "y"]);
    });

    test("empty values, scalars, and outputs that no node computes are in a run", async () => {
      const nodes = [
        node("Slice", ["x", "zero", "zero"], ["empty"]),
        node("ReduceSum", ["x"], ["sum"], { keepdims: 0 }),
        node("Concat", ["empty", "x"], ["y"], { axis: 0 }),
      ];
      const parts = {
        tensors: [tensor("zero", "int64", [1], [0]), floats("stored", [1], [7])],
        outputs: ["y", "x", "stored"].map((name) => port(name, "float32")),
      };
      const [graph, found] = [await graphOf(nodes, parts), {}];
      const run = await runModel(graph, { x }, { runtime });
      for (const { name } of run.tensors) found[name] = [...(await run.readFloat32(name))];
      assert.deepEqual(found, { stored: [7], x: [1, -2, 3], empty: [], sum: [2], y: [1, -2, 3] });
      const { outputs, activations } = await compareRuns(graph, graph, [{ x }], traced);
      assert.deepEqual(
        [...outputs, ...activations].map(({ sqnrDb }) => sqnrDb),
        Array(6).fill(Infinity),
      );
    });

    test("a float16 model takes the samples of its float32 original, and the other way round", async () => {
      const [wide, narrow] = await Promise.all(
        ["float32", "float16"].map((dtype) =>
          graphOf([node("Neg", ["x"], ["y"])], { inputs: [port("x", dtype, ["n"])], outputs: [port("y", dtype)] }),
        ),
      );
      // 2049 is the first whole number that float16 lacks.
      for (const [dtype, error] of Object.entries({ float32: 1, float16: 0 })) {
        const feeds = [{ x: Tensor.from([0.5, 2049], [2], { dtype }) }];
        assert.equal((await compareRuns(wide, narrow, feeds, traced)).outputs[0].maxAbsError, error);
      }
    });

    test("minus infinity is a finding, unless it is a mask", async () => {
      const masked = (value) => [node("Add", ["x", "mask"], ["scores"]), node(value, ["scores"], ["y"])];
      const findingOf = async (nodes, tensors) =>
        firstFinding(await runModel(await graphOf(nodes, { tensors }), { x }, { runtime }));
      assert.equal(await findingOf(masked("Softmax"), [floats("mask", [3], [0, -Infinity, 0])]), null);
      const all = [floats("mask", [3], [-Infinity, -Infinity, -Infinity])];
      assert.equal(await findingOf(masked("Softmax"), all), "NON_FINITE y_node");
      const logarithm = [node("Relu", ["x"], ["positive"]), node("Log", ["positive"], ["y"])];
      assert.equal(await findingOf(logarithm), "NON_FINITE y_node");
    });

    test("a very negative offset, factor or bound is measured, and a mask in an output is not", async () => {
      const errorOf = async (nodes, numbers, feeds, parts) => {
        const graphs = numbers.map((number) => graphOf(nodes, { tensors: [floats("k", [], [number])], ...parts }));
        return (await compareRuns(...(await Promise.all(graphs)), [feeds], { runtime })).outputs[0].maxAbsError;
      };
      for (const [op, value] of Object.entries({ Add: 1, Mul: 1, Max: -30000 })) {
        const feeds = { x: Tensor.from([value], [1]) };
        assert.equal(await errorOf([node(op, ["x", "k"], ["y"])], [-10000, -12000], feeds), 2000, op);
      }
      const nodes = [node("Mul", ["padding_mask", "k"], ["bias"]), node("Add", ["x", "bias"], ["y"])];
      const inputs = ["x", "padding_mask"].map((name) => port(name, "float32", [3]));
      const feeds = { x, padding_mask: Tensor.from([0, 0, 1], [3]) };
      assert.equal(await errorOf(nodes, [-3e38, -10000], feeds, { inputs }), 0);
      assert.equal(await errorOf(nodes, [-1e6, -65504], feeds, { inputs }), 0);
      assert.equal(await errorOf(nodes, [-20000, -30000], feeds, { inputs }), 10000);
    });

    test("outputs of another shape, random ones and missing ones have no figures", async () => {
      const causeOf = async (...graphs) => {
        const { outputs, unmeasuredOutputs } = await compareRuns(...(await Promise.all(graphs)), [{ x }], traced);
        return [namesOf(outputs), unmeasuredOutputs.map(({ name, cause }) => `${name} ${cause}`)];
      };
      const [same, noise] = [[node("Identity", ["x"], ["y"])], [node("RandomNormalLike", ["x"], ["y"])]];
      const longer = [node("Concat", ["x", "x"], ["y"], { axis: 0 })];
      assert.deepEqual(await causeOf(graphOf(same), graphOf(longer)), [[], ["y shape"]]);
      assert.deepEqual(await causeOf(graphOf(noise), graphOf(noise)), [[], ["y random"]]);
      const two = graphOf([...same, node("Neg", ["x"], ["z"])], {
        outputs: ["y", "z"].map((name) => port(name, "float32")),
      });
      assert.deepEqual(await causeOf(two, graphOf(same)), [["y"], ["z missing"]]);
    });

    test("one model runs on two backends", async () => {
      const seen = new Set();
      const create = (bytes, options) => (seen.add(options.logId), runtime.InferenceSession.create(bytes, options));
      const { outputs, culprit } = await compareRuns(models.sound, models.sound, samples, {
        runtime: { InferenceSession: { create }, Tensor: runtime.Tensor },
        sessionOptions: { logId: "first" },
        candidateSessionOptions: { logId: "second", graphOptimizationLevel: "basic" },
        activations: true,
      });
      assert.deepEqual([[...seen], culprit], [["first", "second"], null]);
      assert.ok(outputs[0].sqnrDb > 100);
    });

    test("a mask is filled in, the runtime's own tensors are taken, and feeds are not changed", async () => {
      const ids = new runtime.Tensor("int64", samples[1].input_ids.values().slice(), [1, 7]);
      const logits = async (feeds) =>
        (await runModel(models.sound, feeds, { runtime, activations: false })).readFloat32(0);
      sameValues(await logits({ input_ids: ids }), await logits(samples[1]));
      sameValues(ids.data, samples[1].input_ids.values());
    });

    test("checkOutputs measures against expected outputs", async () => {
      const expected = [{ logits: await (await open(recorded.activations.sound)).read("logits") }];
      const sqnrOf = async (name) =>
        (await checkOutputs(models[name], [samples[0]], { runtime, expected })).outputs[0].sqnrDb;
      assert.ok((await sqnrOf("sound")) > 100);
      assert.ok((await sqnrOf("swapped")) < 20);
    });

    test("what the runtime refuses fails in its words, and the next call works", async () => {
      const { runtime: counting, sessions } = watched(runtime);
      const unknown = await graphOf([node("Frobnicate", ["x"], ["y"])]);
      await rejectsCode(runModel(unknown, { x }, { runtime: counting }), "RUNTIME", /load the model.*Frobnicate/s);
      const feeds = [{ input_ids: Tensor.from([99], [1, 1], { dtype: "int64" }) }];
      const failing = compareRuns(models.sound, models.int8, feeds, { runtime: counting });
      await rejectsCode(failing, "RUNTIME", /run the reference.*out of data bounds/s);
      assert.deepEqual(sessions, { created: 2, open: 0 });
      assert.equal(await firstFinding(await runModel(models.sound, samples[0], { runtime: counting })), null);
    });
  });
}

const runtime = RUNTIMES["onnxruntime-node"];

const pairsIn = ({ pairs }, flipped) =>
  pairs
    .map(({ reference, candidate }) => (flipped ? [candidate.name, reference.name] : [reference.name, candidate.name]))
    .sort();

test("saved arrays find their activations, whatever their names and on either side", async () => {
  const [sound, swapped] = [models.sound, models.swapped].map((model) => runModel(model, samples[0], { runtime }));
  const names = { named: ["block0", "block1", "block2"], nameless: ["arr_1", "arr_2", "arr_0"] };
  for (const [kind, text] of Object.entries(recorded.hooked)) {
    for (const flipped of [false, true]) {
      const [saved, expected] = [
        await open(text),
        names[kind].map((name, layer) => [name, `/h.${layer}/Add_output_0`]),
      ];
      const compare = (run) => (flipped ? compareModels(run, saved) : compareModels(saved, run));
      const right = await compare(await sound);
      assert.deepEqual([pairsIn(right, flipped), right.summary.coverage], [expected.sort(), 1]);
      assert.match(right.verdict.result, /identical|rounded/);
      const { verdict, pairs } = await compare(await swapped);
      const agreeing = pairsIn({ pairs: pairs.filter(({ result }) => result !== "different") }, flipped);
      assert.deepEqual([verdict.result, agreeing], ["different", [[names[kind][0], "/h.0/Add_output_0"]]]);
    }
  }
});

test("an array that the run lacks leaves the verdict open, and a ruined output does not", async () => {
  const verdictOf = async (saved, run) => {
    const { verdict } = await compareModels(saved, await runModel(run, samples[0], { runtime }));
    return `${verdict.result}: ${verdict.reasons.join(" ")}`;
  };
  const activations = await open(recorded.activations.sound);
  const saved = async (entries) => {
    const arrays = Object.entries(entries).map(async ([key, name]) => [
      key,
      "F32",
      activations.tensor(name).shape,
      await activations.readFloat32(name),
    ]);
    return openModel(safetensors(await Promise.all(arrays)));
  };
  // The fused graph has only the LayerNorm's output, which resembles this.
  const inner = await saved({ inner: "/h.0/ln/Mul_output_0", last: "logits" });
  assert.match(await verdictOf(inner, models.sound), /^(identical|rounded): $/);
  assert.match(await verdictOf(inner, models.fused), /^unknown: "inner" resembles no activation/);
  assert.match(await verdictOf(await saved({ last: "logits" }), models.nan), /^different: "last" is NaN/);
});

test("clipping is found among noise", async () => {
  const random = new Random("noise");
  const [signal, noise] = [random.floats(64, -1, 1), random.floats(64, -0.3, 0.3)];
  const culpritOf = async (nodesOf, tensorsOf) => {
    const [reference, candidate] = [false, true].map((isNoisy) =>
      graphOf(nodesOf(isNoisy), { tensors: tensorsOf(isNoisy) }),
    );
    const feeds = [{ x: Tensor.from(signal, [64]) }];
    return (await compareRuns(await reference, await candidate, feeds, { runtime, activations: true })).culprit?.name;
  };
  // Noise from int4 codes is no finding by itself.
  const noisy = (isNoisy, to) => [
    isNoisy ? node("DequantizeLinear", ["codes", "step"], ["noise"]) : node("Identity", ["zero"], ["nothing"]),
    node("Add", ["x", isNoisy ? "noise" : "nothing"], [to]),
  ];
  const stored = (...more) => [
    tensor(
      "codes",
      "int4",
      [64],
      Array.from(noise, (value) => Math.round(value / 0.05) & 15),
    ),
    floats("step", [], [0.05]),
    floats("zero", [], [0]),
    ...more,
  ];
  const quantized = (isNoisy) => [
    ...noisy(isNoisy, "/first/Add"),
    node("Neg", ["/first/Add"], ["/second/Neg"]),
    ...(isNoisy
      ? [
          node("QuantizeLinear", ["/second/Neg", "scale", "origin"], ["q"]),
          node("DequantizeLinear", ["q", "scale", "origin"], ["dq"]),
        ]
      : []),
    node("Neg", [isNoisy ? "dq" : "/second/Neg"], ["y"]),
  ];
  const withScale = (scale) => () => stored(floats("scale", [], [scale]), tensor("origin", "int8", [], [0]));
  assert.equal(await culpritOf(quantized, withScale(0.01)), undefined);
  assert.equal(await culpritOf(quantized, withScale(0.001)), "/second/Neg");
});

test("a bare number from the runtime becomes an error", async () => {
  const throwing = { InferenceSession: { create: () => Promise.reject(8453921) }, Tensor: runtime.Tensor };
  await rejectsCode(runModel(models.sound, samples[0], { runtime: throwing }), "RUNTIME", {
    message: /8453921/,
    cause: 8453921,
  });
});

test("wrong feeds fail with the messages of checkInputs, before any session", async () => {
  const { runtime: counting, sessions } = watched(runtime);
  const [{ input_ids, attention_mask }, other] = samples;
  for (const feeds of [
    { attention_mask },
    { input_ids: Tensor.from([1, 2, 3, 4, 5], [1, 5]), attention_mask },
    { input_ids, attention_mask: other.attention_mask },
    { input_ids, attention_mask, extra: x },
  ]) {
    const [{ code, message }] = models.sound.checkInputs(feeds);
    await rejectsCode(runModel(models.sound, feeds, { runtime: counting }), code, { message });
  }
  assert.equal(sessions.created, 0);
});

test("wrong arguments are refused", async () => {
  const { sound } = models;
  await rejectsCode(runModel(sound, samples[0], {}), "INVALID_ARGUMENT", /runtime/);
  await rejectsCode(runModel(sound, samples[0]), "INVALID_ARGUMENT", /runtime/);
  await rejectsCode(runModel(sound, samples, { runtime }), "INVALID_ARGUMENT", /feeds/);
  await rejectsCode(runModel(sound, samples[0], { runtime, memoryBudget: 0 }), "INVALID_ARGUMENT", /memoryBudget/);
  await rejectsCode(compareRuns(sound, sound, [], { runtime }), "INVALID_ARGUMENT", /samples/);
  await rejectsCode(runModel(await open(recorded.samples[0]), {}, { runtime }), "UNSUPPORTED", /npz/);
  await rejectsCode(makeFeeds(sound, { dims: { token: 3 } }), "INVALID_ARGUMENT", /"token"/);
});

test("progress rises to its end, and an abort after any run releases every session", async () => {
  const calls = [
    (options) => runModel(models.sound, samples[0], options),
    (options) => compareRuns(models.sound, models.int8, samples, { ...options, activations: true }),
  ];
  for (const call of calls) {
    let runs = 0;
    const shares = [];
    await call({
      runtime: watched(runtime, () => runs++).runtime,
      onProgress: ({ done, total }) => shares.push(done / total),
    });
    assert.ok(shares.length > 3 && shares.at(-1) === 1 && shares.every((share, i) => i === 0 || share > shares[i - 1]));
    for (let last = 0; last < runs; last++) {
      let done = 0;
      const controller = new AbortController();
      const { runtime: counting, sessions } = watched(runtime, () => done++ === last && controller.abort());
      await assert.rejects(call({ runtime: counting, signal: controller.signal }), { name: "AbortError" });
      assert.equal(sessions.open, 0);
    }
  }
});

test("made-up feeds follow their seed and their sizes, and stay within the table that they index", async () => {
  const idsOf = async (seed) => (await makeFeeds(models.sound, { seed, dims: { batch: 2, tokens: 200 } })).input_ids;
  const ids = await idsOf(1);
  assert.deepEqual([ids.shape, new Set(ids.values()).size, ids.values().includes(12n)], [[2, 200], 12, false]);
  assert.deepEqual((await idsOf(1)).values(), ids.values());
  assert.notDeepEqual((await idsOf(2)).values(), ids.values());
  assert.equal(await firstFinding(await runModel(models.sound, await makeFeeds(models.sound), { runtime })), null);
});

test("made-up ids stay within the axis that they are gathered along", async () => {
  const parts = { inputs: [port("x", "int64", [200])], tensors: [floats("table", [50, 3], Array(150).fill(1))] };
  for (const axis of [1, -1]) {
    const { x } = await makeFeeds(await graphOf([node("Gather", ["table", "x"], ["y"], { axis })], parts));
    assert.deepEqual([...new Set(x.values())].sort(), [0n, 1n, 2n]);
  }
});
