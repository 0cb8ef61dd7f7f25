// Which weights `rewrite` rounds, and to which format.
import assert from "node:assert/strict";
import { test } from "node:test";
import { openModel } from "onnx-tensors";
import { rewrite } from "onnx-tensors/write";
import { sameValues } from "../support/assertions.mjs";
import { openWritten, sqnrDb, written } from "../support/drafts.mjs";
import { external, floats, graph, model, node, port } from "../support/onnx.mjs";
import { field, int, join } from "../support/protobuf.mjs";
import { Random } from "../support/random.mjs";
import { temporaryFolder, writeHollowFile } from "../support/sources.mjs";

const random = new Random("choices");
const matrix = (name, rows = 64, columns = 64) => floats(name, [rows, columns], random.floats(rows * columns));
const op = (text, attributes) => {
  const [output, opType, ...inputs] = text.split(/ = | /);
  return node(opType, inputs, [output], attributes);
};
const draftOf = async (parts, options) =>
  rewrite(await openModel(model({ outputs: [port("y", "float32")], ...parts })), options);
const formatsOf = ({ changed }) => Object.fromEntries(changed.map(({ tensor, format }) => [tensor.name, format]));
const totalBytes = ({ files }) => files.reduce((sum, file) => sum + file.byteLength, 0);

const MASKED = (value, i) => (i % 64 > i >> 6 ? -100 : value);
/** The reason why `w` stays, or null if it must change; the nodes that give `z`; and a change of its values. */
const USES = {
  frequencies: [/angles/, ["a = Mul x w", "z = Cos a"]],
  "frequencies that are multiplied by positions": [/angles/, ["e = Expand w s", "a = MatMul e x", "z = Sin a"]],
  "random Fourier features": [/angles/, ["a = MatMul x w", "b = Add a x", "z = Sin b"]],
  "a layer before x + sin(x)": [null, ["a = MatMul x w", "b = Sin a", "z = Add a b"]],
  "a divisor": [/divisor/, ["a = Add w x", "z = Div x a"]],
  "a divisor that is looked up": [/divisor/, ["a = Gather w ids", "b = Div x a", "z = Mul b a"]],
  "a numerator": [null, ["z = Div w x"]],
  "a mean": [/mean or a variance/, ["z = Sub x w"]],
  "a variance": [/mean or a variance/, ["z = BatchNormalization x g b m w"]],
  "a gain": [null, ["z = BatchNormalization x w b m v"]],
  "a bias before a normalization": [
    null,
    ["a = Add x w", "m = ReduceMean a", "d = Sub a m", "p = Mul d d", "v = ReduceMean p", "s = Sqrt v", "z = Div d s"],
  ],
  "a sampling grid": [/positions/, ["a = Add x w", "z = GridSample x a"]],
  "a filter bank before a logarithm": [/logarithm/, ["a = MatMul x w", "z = Log a"]],
  "floats that are rounded": [/whole numbers/, ["a = Gather w ids", "z = Floor a"]],
  "an exponent": [/operator Exp/, ["a = Exp w", "z = Mul x a"]],
  "an input of an unknown operator": [/operator Mul/, ["z = custom:Mul x w"]],
  "a table": [null, ["z = Gather w ids"]],
  "a table of large values": [null, ["z = Gather w ids"], (value) => 900 * value ** 9],
  "a table with a mask": [/mask/, ["z = Gather w ids"], MASKED],
  "a table of ids": [/only whole numbers/, ["z = Gather w ids"], (_, i) => i],
  "large offsets": [/large offsets/, ["z = Add x w"], (value) => value - 2020],
  "a tiny factor": [/too small for float16/, ["z = Mul x w"], (value, i) => (i ? 2 + value : 1e-8)],
  factors: [null, ["z = Mul x w"], (value) => 2 + value],
};

for (const [name, [reason, nodes, change = (value) => value]] of Object.entries(USES)) {
  test(`${reason ? "stays" : "is rounded"}: ${name}`, async () => {
    const tensors = [floats("w", [64, 64], random.floats(4096).map(change)), matrix("dense")];
    const parts = { tensors, nodes: [...nodes, "y = MatMul z dense"].map((text) => op(text)) };
    for (const options of [
      { weights: "float16" },
      { set: () => "float16" },
      ...(reason ? [{ weights: "int4" }] : []),
    ]) {
      const draft = await draftOf(parts, options);
      assert.deepEqual(Object.keys(formatsOf(draft)), reason ? ["dense"] : ["w", "dense"]);
      if (reason && options.weights !== "int4") assert.match(draft.skipped[0].reason, reason);
    }
  });
}

const LANGUAGE_MODEL = {
  tensors: [
    matrix("table", 2000),
    matrix("types", 8),
    ...["query", "key", "value", "out"].map((name) => matrix(name)),
    floats("kernel", [64, 64, 1], random.floats(4096)),
    matrix("head", 64, 2000),
  ],
  nodes: [
    ...["t = Gather table ids", "u = Gather types kinds", "e = Add t u", "c = Conv e kernel"],
    ...["q = MatMul c query", "k = MatMul c key", "v = MatMul c value", "s = MatMul q k", "p = Softmax s"],
    ...["a = MatMul p v", "o = MatMul a out", "logits = MatMul o head", "y = Softmax logits"],
  ].map((text) => op(text)),
  outputs: [port("y", "float32"), port("v", "float32")],
};
const IN_INT4 = { table: "int4", query: "int4", key: "int4", value: "int4", out: "int4" };

test("int4 leaves the output layer, a convolution and a tiny table to int8, unless it is set", async () => {
  const expected = { ...IN_INT4, types: "int8", kernel: "int8", head: "int8" };
  assert.deepEqual(formatsOf(await draftOf(LANGUAGE_MODEL, { weights: "int4" })), expected);
  const set = ({ name }) => ({ head: "int4", key: "float16" })[name];
  assert.deepEqual(formatsOf(await draftOf(LANGUAGE_MODEL, { weights: "int4", set })), {
    ...expected,
    head: "int4",
    key: "float16",
  });
  assert.deepEqual(formatsOf(await draftOf(LANGUAGE_MODEL, { weights: () => "int4" })), { ...IN_INT4, head: "int4" });
});

test("maxBytes gives its room to the output layer first, and to a table last", async () => {
  const maxBytes = totalBytes(await draftOf(LANGUAGE_MODEL, { weights: "int4" }));
  const tight = formatsOf(await draftOf(LANGUAGE_MODEL, { maxBytes }));
  assert.deepEqual([tight.head, tight.table], ["int8", "int4"]);
  const wider = formatsOf(await draftOf(LANGUAGE_MODEL, { maxBytes: maxBytes + 3800 }));
  const layers = ["value", "out", "query", "key", "table"].map((name) => wider[name]);
  assert.deepEqual(layers, ["int8", "int8", "int4", "int4", "int4"]);
  const set = ({ name }) => (name === "table" ? "int8" : undefined);
  const { table, head } = formatsOf(await draftOf(LANGUAGE_MODEL, { maxBytes: maxBytes + 3800, set }));
  assert.deepEqual([table, head], ["int8", "int4"]);
});

test("a tied weight that was written twice is stored once, unless the copies differ or are set apart", async () => {
  const table = random.floats(500 * 64);
  const turned = table.map((_, i) => table[(i % 500) * 64 + Math.floor(i / 500)]);
  const tied = (head) => ({
    tensors: [floats("table", [500, 64], table), floats("head", [64, 500], head)],
    nodes: [op("rows = Gather table ids"), op("y = MatMul rows head")],
  });
  const sizes = async (...given) => (await draftOf(...given)).changed.map(({ byteLength }) => byteLength);
  assert.deepEqual(await sizes(tied(turned), { weights: "int4" }), [34_000, 0]);
  assert.deepEqual(await sizes(tied(turned), { weights: "float16" }), [64_000, 0]);
  const swapped = turned.with(7, turned[8]).with(8, turned[7]);
  assert.deepEqual(await sizes(tied(swapped), { weights: "int4" }), [20_000, 34_000]);
  assert.deepEqual(await sizes(tied(turned), { weights: ({ id }) => ["int4", "int8"][id] }), [20_000, 34_000]);
});

test("a table takes standard operators, and is read back only if its bytes mean what they should", async () => {
  const values = random.floats(300 * 50);
  const parts = { tensors: [floats("w", [300, 50], values)], nodes: [op("y = Gather w ids")] };
  const result = await written(await draftOf(parts, { weights: () => "int4" }));
  const back = await openWritten(result);
  assert.deepEqual([...new Set(back.metadata.operators.map(({ domain }) => domain))], [""]);
  assert.deepEqual(back.tensors.filter(({ role }) => role === "weight").length, 1);
  assert.ok(sqnrDb(values, await back.readFloat32("w_Q4")) > 22);

  const pairs = await back.read("w_nibbles");
  const at = Buffer.from(result.bytes).indexOf(pairs.bytes);
  result.bytes.set(join(Float32Array.of(3)), at + 400);
  await assert.rejects((await openWritten(result)).readFloat32("w_Q4"), /other numbers/);
});

test("a model of IR version 3 becomes one of version 4, whose initializers are no inputs", async () => {
  const parts = {
    tensors: [matrix("w"), floats("b", [1], [2])],
    nodes: [op("p = MatMul x w"), op("y = Add p b")],
    inputs: [port("w", "float32", [64, 64]), port("x", "float32", [1, 64]), port("b", "float32", [1])],
  };
  const old = await openModel(join(int(1, 3), field(8, int(2, 8)), field(7, graph(parts))));
  const back = await openWritten(await written(await rewrite(old, { weights: "int8" })));
  assert.deepEqual([back.metadata.irVersion, back.inputs.map(({ name }) => name)], [4, ["x"]]);
  assert.ok(sqnrDb(await old.readFloat32("w"), await back.readFloat32("w_quantized")) > 44);
  assert.equal((await openWritten(await written(await rewrite(old)))).metadata.irVersion, 3);
});

test("a model that had a side file keeps one", async () => {
  const values = random.floats(4096);
  const bytes = model({ tensors: [external("w", "float32", [64, 64], { location: "old.bin" })] });
  const result = await written(await rewrite(await openModel(bytes, { externalData: { "old.bin": values } })));
  assert.deepEqual(Object.keys(result.sideFiles), ["model.onnx_data"]);
  sameValues(await (await openWritten(result)).readFloat32("w"), values);
});

test("side files of the usual name end at 2 GB, and others are not split", async (t) => {
  const [folder, length] = [temporaryFolder(t, {}), 900 * 2 ** 20];
  writeHollowFile(`${folder}/old.bin`, 5 * length, []);
  const tensors = random.list(5, (i) =>
    external(`w${i}`, "uint8", [length], { location: "old.bin", offset: i * length }),
  );
  const opened = await openModel(model({ tensors }), { externalData: { "old.bin": `${folder}/old.bin` } });
  const sideFiles = async (options) =>
    (await rewrite(opened, options)).files.slice(1).map(({ name, byteLength }) => [name, byteLength / length]);
  assert.deepEqual(await sideFiles({ name: "m.onnx" }), [
    ["m.onnx_data", 2],
    ["m.onnx_data_1", 2],
    ["m.onnx_data_2", 1],
  ]);
  assert.deepEqual(await sideFiles({ externalData: "w.bin" }), [["w.bin", 5]]);
  await opened.close();
});

test("of tables that are equally wide, only one is gathered as codes", async () => {
  const graph = {
    tensors: [matrix("words", 300), matrix("places", 300)],
    nodes: ["a = Gather words ids", "b = Gather places ids", "y = Add a b"].map((text) => op(text)),
  };
  assert.deepEqual(formatsOf(await draftOf(graph, { weights: "int4" })), { words: "int4", places: "int8" });
});
