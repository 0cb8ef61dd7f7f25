// What `rewrite` writes, byte for byte and value for value, and what it refuses.
import assert from "node:assert/strict";
import { test } from "node:test";
import { compareModels, openModel, Tensor } from "onnx-tensors";
import { rewrite, writeIndex } from "onnx-tensors/write";
import { collect, rejectsCode, sameValues } from "../support/assertions.mjs";
import { openWritten, sqnrDb, written } from "../support/drafts.mjs";
import { writeHugeModel } from "../support/huge.mjs";
import {
  attribute,
  entry,
  external,
  floats,
  graph,
  model,
  MODEL_HEAD,
  node,
  port,
  sparseFloats,
  tensor,
} from "../support/onnx.mjs";
import { contains, field, float, group, hex, int, join, varints } from "../support/protobuf.mjs";
import { Random } from "../support/random.mjs";

const random = new Random("rewrite");
const matMul = (name) => node("MatMul", ["x", name], [`${name}_y`]);
const oneLayer = (shape, values, nodes = [matMul("w")]) => model({ tensors: [floats("w", shape, values)], nodes });
const rewritten = async (bytes, options, externalData) =>
  written(await rewrite(await openModel(bytes, { externalData }), options));
const reopened = async (...given) => openWritten(await rewritten(...given));
const totalBytes = ({ files }) => files.reduce((sum, file) => sum + file.byteLength, 0);
const roundToEven = (value) => (Math.abs(value % 1) === 0.5 ? 2 * Math.round(value / 2) : Math.round(value));

const UNKNOWN = {
  model: field(900, "in the model"),
  graph: group(901, int(1, 5)),
  tensor: field(902, "in a tensor"),
  node: field(6, "about a node"),
};
const ODD_MODEL = model(
  {
    nodes: [join(matMul("w"), UNKNOWN.node)],
    tensors: [join(floats("w", [64, 48], random.floats(64 * 48)), UNKNOWN.tensor), floats("small", [2], [1, 2])],
    more: UNKNOWN.graph,
  },
  UNKNOWN.model,
);

test("without options, or to a side file and back, a model stays the same bytes", async () => {
  assert.equal(hex((await rewritten(ODD_MODEL)).bytes), hex(ODD_MODEL));
  const { bytes, sideFiles } = await rewritten(ODD_MODEL, { externalData: "data/w.bin" });
  assert.deepEqual([Object.keys(sideFiles), bytes.length < 400], [["data/w.bin"], true]);
  assert.equal(hex((await rewritten(bytes, { externalData: false }, sideFiles)).bytes), hex(ODD_MODEL));
});

test("unknown fields outlast every format", async () => {
  for (const weights of ["float16", "int8", "int4"]) {
    const { bytes } = await rewritten(ODD_MODEL, { weights });
    assert.ok(bytes.length < 0.6 * ODD_MODEL.length);
    for (const [place, unknown] of Object.entries(UNKNOWN)) assert.ok(contains(bytes, unknown), `${weights}: ${place}`);
  }
});

test("new nodes stand before their consumers in a graph that is written in two parts", async () => {
  const parts = [graph({ nodes: [matMul("w")] }), graph({ tensors: [floats("w", [64, 64], random.floats(4096))] })];
  const back = await reopened(
    join(
      MODEL_HEAD,
      parts.map((part) => field(7, part)),
    ),
    { weights: "int8" },
  );
  assert.deepEqual(
    back.metadata.operators.map(({ opType }) => opType),
    ["Cast", "Mul", "MatMul"],
  );
});

test("a side file has each tensor on a page, and a large one on 64 KiB", async () => {
  const values = [300, 300, 300_000, 300].map((length) => random.floats(length));
  const tensors = values.map((each, i) => floats(`t${i}`, [each.length], each));
  const { sideFiles } = await rewritten(model({ tensors }), { externalData: "w.bin" });
  const offsets = values.map((each) => Buffer.from(sideFiles["w.bin"]).indexOf(join(each)));
  assert.deepEqual(offsets, [0, 4096, 65536, 4096 * Math.ceil((65536 + 1_200_000) / 4096)]);
});

test("a model of 2 GiB or more gets a side file, or is refused", async (t) => {
  const opened = await openModel(writeHugeModel(t));
  const { files } = await rewrite(opened, { name: "big.onnx" });
  assert.deepEqual(
    [files[0].byteLength < 200, files[1].name, files[1].byteLength],
    [true, "big.onnx_data", 3 * 2 ** 30],
  );
  await rejectsCode(rewrite(opened, { externalData: false }), "TOO_LARGE", /need a side file/);
  await opened.close();
});

test("data in typed fields moves to a side file, and strings and lists of sizes stay", async () => {
  const numbers = random.list(600, () => random.int(-1000, 1000));
  const tensors = [
    tensor("ints", "int32", [600], undefined, field(5, varints(numbers))),
    tensor(
      "floats",
      "float32",
      [600],
      undefined,
      numbers.map((number) => float(4, number)),
    ),
    tensor("words", "string", [600], numbers.map(String)),
    tensor("sizes", "int64", [600], numbers),
  ];
  const back = await reopened(model({ tensors }), { externalData: "w.bin" });
  assert.deepEqual(
    back.tensors.map((info) => info.external !== null),
    [true, true, false, false],
  );
  for (const info of back.tensors) sameValues(Array.from((await back.read(info)).values(), Number), numbers);
});

test("float16 is the nearest value, and a tie the even one", async () => {
  const cases = [
    [1 + 2 ** -11, 1],
    [1 + 3 * 2 ** -11, 1 + 2 ** -9],
    [-65504, -65504],
    [2 ** -25, 0],
    [1.1 * 2 ** -25, 2 ** -24],
    [-0, -0],
    [0.1, 0.0999755859375],
  ];
  const column = (side) => random.list(701, (i) => cases[i % cases.length][side]);
  const back = await reopened(model({ tensors: [floats("w", [701], column(0))] }), { weights: "float16" });
  sameValues(await back.readFloat32("w_fp16"), column(1));
});

test("int8 maps the largest magnitude of each output channel to 127", async () => {
  const conv = node("Conv", ["x", "w"], ["y"]);
  for (const [shape, consumer, channelOf] of [
    [[1100, 1001], matMul("w"), (i) => i % 1001],
    [[37, 300], node("Gemm", ["x", "w"], ["y"], { transB: 1 }), (i) => Math.floor(i / 300)],
    [[9, 5, 7, 7], conv, (i) => Math.floor(i / 245)],
    [[9, 5, 49], node("ConvTranspose", ["x", "w"], ["y"]), (i) => Math.floor(i / 49) % 5],
    [[2, 16, 40], node("LSTM", ["x", "w", "r"], ["y"]), (i) => Math.floor(i / 40)],
  ]) {
    // Channel 0 is all zeros.
    const values = random.floats(shape.reduce((a, b) => a * b)).map((value, i) => value * channelOf(i));
    const peaks = [];
    values.forEach((value, i) => (peaks[channelOf(i)] = Math.max(peaks[channelOf(i)] ?? 0, Math.abs(value))));
    const expected = values.map((value, i) => {
      const scale = Math.fround(peaks[channelOf(i)] / 127);
      return scale && (roundToEven(Math.fround(value / scale)) + 0) * scale;
    });
    const back = await reopened(oneLayer(shape, values, [consumer]), { weights: "int8" });
    sameValues(await back.readFloat32("w_quantized"), expected, String(shape));
  }
});

test("no int4 block is worse than onnxruntime's rounding, and all together are better", async () => {
  const [n, k] = [1500, 72];
  const values = random.floats(n * k).map((value) => value ** 3);
  values.fill(0, 0, k);
  const back = await reopened(oneLayer([n, k], values, [node("Gemm", ["x", "w"], ["y"], { transB: 1 })]), {
    weights: "int4",
  });
  const [real, plain] = [await back.readFloat32("w_Q4"), new Float32Array(n * k)];
  for (let start = k; start < n * k; start += (start % k) + 32 > k ? k % 32 : 32) {
    const end = Math.min(start + 32, start - (start % k) + k);
    const block = values.subarray(start, end);
    const scale = block.reduce((peak, value) => (Math.abs(value) > Math.abs(peak) ? value : peak)) / -8;
    plain.set(
      block.map((value) => Math.min(7, Math.round(value / scale)) * scale),
      start,
    );
    assert.ok(sqnrDb(block, real.subarray(start, end)) >= sqnrDb(block, plain.subarray(start, end)) - 1e-3);
  }
  assert.ok(sqnrDb(values, real) > sqnrDb(values, plain) + 0.3);
});

test("a matrix of more than one chunk is the same in int4 from rows and from columns", async () => {
  const [k, n] = [33, 1_100_000];
  const rows = new Float32Array(k * n).map((_, i) => ((i * 7919) % 1009) - 500);
  const columns = rows.map((_, i) => rows[(i % n) * k + Math.floor(i / n)]);
  const gemm = node("Gemm", ["x", "w"], ["y"], { transB: 1 });
  const read = async (shape, values, consumer) => {
    const source = new Blob([model({ tensors: [tensor("w", "float32", shape, values)], nodes: [consumer] })]);
    return (await reopened(source, { weights: "int4" })).readFloat32("w_Q4");
  };
  const real = await read([n, k], rows, gemm);
  assert.ok(sqnrDb(rows.subarray(-9999), real.subarray(-9999)) > 20);
  assert.ok(Buffer.from(real.buffer).equals(Buffer.from((await read([k, n], columns, matMul("w"))).buffer)));
});

test("so is a wide and deep one, with rows of a table that end inside a block", async () => {
  const [k, n] = [1074, 9000];
  const rows = random.floats(k * n);
  const columns = rows.map((_, i) => rows[(i % n) * k + Math.floor(i / n)]);
  const read = async (shape, values, ...nodes) => {
    const source = model({ tensors: [tensor("w", "float32", shape, values)], nodes });
    return (await reopened(source, { weights: "int4", externalData: "w.bin" })).readFloat32("w_Q4");
  };
  const real = await read([n, k], rows, node("Gather", ["w", "x"], ["y"]));
  assert.ok(sqnrDb(rows, real) > 22);
  sameValues(await read([k, n], columns, node("Transpose", ["w"], ["t"]), node("Gather", ["t", "x"], ["y"])), real);
  sameValues(await read([k, n], columns, matMul("w")), real);
});

test("a float16 result can be quantized further", async () => {
  const values = random.floats(4096);
  const { bytes } = await rewritten(oneLayer([64, 64], values), { weights: "float16" });
  for (const weights of ["int8", "int4"]) {
    const { summary } = await compareModels(
      await openModel(oneLayer([64, 64], values)),
      await reopened(bytes, { weights }),
    );
    assert.ok(summary.coverage === 1 && summary.sqnrDb > 20 && summary.bitsPerWeight < 9, weights);
  }
});

test("each weight that is left has its reason", async () => {
  const square = (change) => random.floats(4096).map(change ?? ((value) => value));
  const plain = { tensors: [floats("w", [64, 64], square())], nodes: [matMul("w")] };
  const headed = (irVersion, opset) => join(int(1, irVersion), field(8, int(2, opset)), field(7, graph(plain)));
  const shadowing = attribute.graph({ tensors: [floats("w", [], [1])] });
  for (const [weights, bytes, reason] of [
    ["int8", oneLayer([8, 8], random.floats(64)), /too small to gain/],
    [
      "int8",
      oneLayer(
        [64, 64],
        square((value, i) => (i === 4095 ? NaN : value)),
      ),
      /NaN/,
    ],
    [
      "int4",
      oneLayer(
        [64, 64],
        square((value, i) => (i === 77 ? -Infinity : value)),
      ),
      /infinity/,
    ],
    [
      "float16",
      oneLayer(
        [64, 64],
        square((value) => 1e5 * value),
      ),
      /out of range for float16/,
    ],
    [
      "float16",
      oneLayer(
        [64, 64],
        square((value) => 1e-6 * value),
      ),
      /out of range for float16/,
    ],
    [
      "int4",
      oneLayer(
        [64, 64],
        square((value) => 3e38 * value),
      ),
      /out of range for int4/,
    ],
    ["int4", (await rewritten(model(plain), { weights: "int8" })).bytes, /already quantized/],
    ["float16", (await rewritten(model(plain), { weights: "float16" })).bytes, /already float16/],
    [
      () => "int4",
      oneLayer([64, 8, 8], square(), [node("Conv", ["x", "w"], ["y"])]),
      /operator Conv cannot take it as int4/,
    ],
    ["int8", oneLayer([64, 64], square(), []), /No operator/],
    ["int8", model({ ...plain, inputs: [port("w", "float32", [64, 64])] }), /also an input/],
    [
      "int8",
      model({ ...plain, nodes: [matMul("w"), node("If", ["c"], ["z"], { then_branch: shadowing })] }),
      /defined twice/,
    ],
    ["int8", model(plain, field(20, field(2, graph({})))), /training/],
    ["float16", headed(4, 6), /opset from 7/],
  ]) {
    const draft = await rewrite(await openModel(bytes), { weights });
    assert.deepEqual([draft.changed, draft.skipped.length], [[], 1], String(reason));
    assert.match(draft.skipped[0].reason, reason);
    assert.equal(hex((await written(draft)).bytes), hex(bytes));
  }
});

const NAMES = ["loud", "middle", "quiet"];
const THREE_LAYERS = model({
  tensors: NAMES.map((name, i) => floats(name, [64, 64], random.floats(4096, -(0.1 ** i), 0.1 ** i))),
  nodes: NAMES.map(matMul),
});
const formatsOf = ({ changed }) => Object.fromEntries(changed.map(({ tensor, format }) => [tensor.name, format]));

test("a function chooses each weight's format, and keep exempts", async () => {
  const opened = await openModel(THREE_LAYERS);
  const draft = await rewrite(opened, { weights: ({ name }) => ({ loud: "int8", quiet: "int4" })[name] });
  assert.deepEqual(draft.skipped, []);
  assert.deepEqual(draft.changed, [
    { tensor: opened.tensors[0], format: "int8", byteLength: 4096 + 4 * 64 },
    { tensor: opened.tensors[2], format: "int4", byteLength: 2048 + 4 * 128 },
  ]);
  const keep = ({ name }) => name === "quiet";
  assert.deepEqual(formatsOf(await rewrite(opened, { maxBytes: 22_500, keep })), { loud: "int4", middle: "int4" });
});

test("at the size of each mix of formats, maxBytes loses no more than that mix", async () => {
  const opened = await openModel(THREE_LAYERS);
  const quality = async (draft) =>
    (await compareModels(opened, await openWritten(await written(draft)))).summary.sqnrDb;
  for (let mix = 0; mix < 64; mix++) {
    const weights = ({ id }) => [undefined, "float16", "int8", "int4"][(mix >> (2 * id)) & 3];
    const byHand = await rewrite(opened, { weights });
    const fitted = await rewrite(opened, { maxBytes: totalBytes(byHand) });
    assert.ok(totalBytes(fitted) <= totalBytes(byHand), `mix ${mix}`);
    assert.ok((await quality(fitted)) >= (await quality(byHand)) - 0.1, `mix ${mix}`);
  }
});

test("maxBytes counts a side file, with its padding", async () => {
  const opened = await openModel(THREE_LAYERS);
  for (let maxBytes = 13_000; maxBytes < 52_000; maxBytes += 997) {
    const size = totalBytes(await rewrite(opened, { maxBytes, externalData: "w.bin" }));
    assert.ok(size <= maxBytes && size > maxBytes / 2, `${size} of ${maxBytes}`);
  }
});

test("a size that cannot be reached is refused with the least that can", async () => {
  const opened = await openModel(THREE_LAYERS);
  const least = totalBytes(await rewrite(opened, { weights: "int4" }));
  await rejectsCode(rewrite(opened, { maxBytes: least - 1 }), "TOO_LARGE", {
    expected: least,
    message: RegExp(`${least}`),
  });
  assert.equal(totalBytes(await rewrite(opened, { maxBytes: least })), least);
});

test("replace gives new values to every kind of tensor, and they are what is quantized", async () => {
  const replace = {
    w: Tensor.from(random.floats(4096), [64, 64]),
    outside: Tensor.from([3, 4], [2], { dtype: "int4" }),
    broken: Tensor.from([5, 6], [2]),
    words: Tensor.from(["é", ""], [2]),
    sparse: Tensor.from([1, 2, 3], [3]),
    constant: Tensor.from([7], []),
    listed: Tensor.from([8, 9], [2]),
  };
  const bytes = model({
    tensors: [
      floats("w", [64, 64], new Float32Array(4096).fill(NaN)),
      external("outside", "int4", [2], { location: "missing.bin" }),
      floats("broken", [2], [1]),
      tensor("words", "string", [2], ["a", "b"]),
    ],
    sparse: [sparseFloats("sparse", [3], [1], [1])],
    nodes: [
      node("Constant", [], ["constant"], { value: attribute.tensor(floats("", [], [0])) }),
      node("Constant", [], ["listed"], { value_floats: attribute.floats([0, 0]) }),
      matMul("w"),
    ],
  });
  const back = await reopened(bytes, { replace });
  for (const [name, given] of Object.entries(replace))
    sameValues((await back.read(name)).values(), given.values(), name);
  const quantized = await reopened(bytes, { replace, weights: "int8" });
  assert.ok(sqnrDb(replace.w.values(), await quantized.readFloat32("w_quantized")) > 44);
});

test("what cannot give a sound model is refused before any byte is written", async () => {
  const opened = await openModel(THREE_LAYERS);
  for (const [options, code, facts] of [
    [{ weights: "int3" }, "INVALID_ARGUMENT", /one of float16, int8, int4/],
    [{ weights: () => null }, "INVALID_ARGUMENT", /result of weights/],
    [{ weights: "int8", maxBytes: 1e6 }, "INVALID_ARGUMENT", /not both/],
    [{ maxBytes: NaN }, "INVALID_ARGUMENT", /maxBytes/],
    [{ externalData: "../w.bin" }, "INVALID_ARGUMENT", /out of the folder/],
    [{ externalData: "./model.onnx" }, "INVALID_ARGUMENT", /own name/],
    [{ externalData: true }, "INVALID_ARGUMENT", /externalData/],
    [{ name: "onnx/model.onnx" }, "INVALID_ARGUMENT", /without a folder/],
    [{ replace: new Map() }, "INVALID_ARGUMENT", /plain object/],
    [{ replace: { loud: [1] } }, "INVALID_ARGUMENT", /a Tensor/],
    [{ replace: { other: Tensor.from([1], [1]) } }, "NOT_FOUND", { tensor: "other" }],
    [{ replace: { loud: Tensor.from([1], [1]) } }, "INVALID_SHAPE", { tensor: "loud" }],
    [{ replace: { loud: Tensor.from(new Int8Array(4096), [64, 64]) } }, "INVALID_DTYPE", { tensor: "loud" }],
  ]) {
    await rejectsCode(rewrite(opened, options), code, facts);
  }
  await rejectsCode(rewrite(THREE_LAYERS), "INVALID_ARGUMENT", /a Model/);
  const header = JSON.stringify({ w: { dtype: "F32", shape: [1], data_offsets: [0, 4] } });
  const checkpoint = await openModel(join(BigUint64Array.of(BigInt(header.length)), header, Float32Array.of(1)));
  await rejectsCode(rewrite(checkpoint), "UNSUPPORTED", /safetensors file has no graph/);
  await rejectsCode(writeIndex(checkpoint, "model.safetensors"), "UNSUPPORTED", /safetensors/);
  await rejectsCode(rewritten(floats("alone", [1], [1])), "UNSUPPORTED", /no model/);
  await rejectsCode(rewritten(model({ tensors: [floats("short", [2], [1])] })), "SIZE_MISMATCH", { tensor: "short" });
  const outside = model({ tensors: [external("w", "float32", [2], { location: "w.bin" })] });
  await rejectsCode(rewrite(await openModel(outside)), "EXTERNAL_DATA", { location: "w.bin" });
});

test("a stream reports progress, and fails on an abort, a failed read or a closed model", async () => {
  const bytes = model({
    tensors: [tensor("w", "float32", [2048, 2048], new Float32Array(2 ** 22))],
    nodes: [matMul("w")],
  });
  let isBroken = false;
  const read = (offset, length) =>
    isBroken ? Promise.reject(new Error("gone")) : bytes.slice(offset, offset + length);
  const opened = await openModel({ size: bytes.length, read });
  await assert.rejects(rewrite(opened, { weights: "int8", signal: AbortSignal.abort("stop") }), /stop/);
  const [file] = (await rewrite(opened, { weights: "float16" })).files;

  const seen = [];
  await collect(file.stream({ onProgress: ({ done, total }) => seen.push(done / total) }));
  assert.deepEqual([seen.length > 2, seen.at(-1), seen], [true, 1, seen.toSorted((a, b) => a - b)]);
  const stop = new AbortController();
  await assert.rejects(collect(file.stream({ signal: stop.signal, onProgress: () => stop.abort("stop") })), /stop/);
  isBroken = true;
  await rejectsCode(collect(file.stream()), "IO", /gone/);
  await opened.close();
  await rejectsCode(collect(file.stream()), "IO", /closed/);
});

test("an index reads the original's values, unless that has another size", async () => {
  const values = random.floats(4096);
  const tensors = [floats("w", [64, 64], values), external("far", "float32", [2], { location: "w.bin" })];
  const [original, side] = [model({ tensors }, entry(14, "author", "someone")), Float32Array.of(1, 2)];
  const index = await writeIndex(await openModel(original, { externalData: { "w.bin": side } }), "onnx/model.onnx");
  assert.ok(index.length < 400);
  const through = (main) => openModel(index, { externalData: { "onnx/model.onnx": main, "onnx/w.bin": side } });
  const opened = await through(original);
  sameValues(await opened.readFloat32("w"), values);
  sameValues(await opened.readFloat32("far"), side);
  const whole = await openWritten(await written(await rewrite(opened)));
  assert.deepEqual(whole.metadata.properties, [{ key: "author", value: "someone" }]);

  const stale = await through(join(field(6, "a longer file"), original));
  const facts = { expected: original.length, found: original.length + 15, location: "onnx/model.onnx" };
  await rejectsCode(stale.readFloat32("w"), "EXTERNAL_DATA", facts);
  await rejectsCode(rewrite(stale), "EXTERNAL_DATA", facts);
  assert.match((await stale.sideFiles())[0].problem.message, /Make the index again/);
  await rejectsCode(writeIndex(opened, "/model.onnx"), "INVALID_ARGUMENT", /absolute/);
});

test("an index holds no copy of a small weight, which a replaced model would leave stale", async () => {
  const nodes = [node("Gemm", ["x", "w", "b"], ["y"])];
  const trained = (value) =>
    model({
      nodes,
      tensors: [floats("w", [64, 64], Array(4096).fill(value)), floats("b", [64], Array(64).fill(value))],
    });
  const index = await writeIndex(await openModel(trained(0.5)), "model.onnx");
  const opened = await openModel(index, { externalData: { "model.onnx": trained(0.25) } });
  for (const name of ["w", "b"]) assert.equal((await opened.readFloat32(name))[0], 0.25, name);
});

test("rewrite, a stream and writeIndex refuse an option that they do not know", async () => {
  const opened = await openModel(model({}));
  await rejectsCode(rewrite(opened, { weight: "int4" }), "INVALID_ARGUMENT", /nearest is weights/);
  await rejectsCode(writeIndex(opened, "model.onnx", { signl: null }), "INVALID_ARGUMENT", /nearest is signal/);
  const [file] = (await rewrite(opened)).files;
  assert.throws(() => file.stream({ onprogress() {} }), { code: "INVALID_ARGUMENT" });
});

test("an index points to the weights of a subgraph only if they are large", async () => {
  for (const [count, isExternal] of [
    [1000, false],
    [5_000_000, true],
  ]) {
    const branch = attribute.graph({ tensors: [tensor("w", "float32", [count], new Float32Array(count))] });
    const opened = await openModel(model({ nodes: [node("If", ["c"], ["y"], { then_branch: branch })] }));
    assert.equal((await openModel(await writeIndex(opened, "model.onnx"))).tensors[0].external !== null, isExternal);
  }
});
