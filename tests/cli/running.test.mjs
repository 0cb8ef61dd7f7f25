// `run`, and `diff` and `check` with samples. The models are those of tests/fixtures/make_runs.py.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { openModel } from "onnx-tensors";
import { ensureNativeRuntime } from "../../scripts/native-runtime.mjs";
import { serve } from "../../scripts/serve.mjs";
import { root } from "../../scripts/tools.mjs";
import { near } from "../support/assertions.mjs";
import { fixture, fromBase64 } from "../support/fixtures.mjs";
import { floats, model, node, port, tensor } from "../support/onnx.mjs";
import { disagreements } from "../support/run-cases.mjs";
import { MANUAL_FILES } from "../support/run-files.mjs";
import { safetensors } from "../support/safetensors.mjs";
import { sendBytes, startServer } from "../support/server.mjs";
import { json, project, refused, results, run } from "./support.mjs";

const recorded = fixture("runs");
const python = await openModel(fromBase64(recorded.activations.sound));
for (const [name, text] of Object.entries(recorded.models)) project.write(`onnx/${name}.onnx`, fromBase64(text));
for (const [index, text] of recorded.samples.entries()) project.write(`samples/${index}.npz`, fromBase64(text));

const WORDS = "zero one two three four five six seven eight nine ten eleven".split(" ");
project.write(
  "tokenizer.json",
  JSON.stringify({
    added_tokens: [],
    normalizer: null,
    pre_tokenizer: { type: "WhitespaceSplit" },
    post_processor: null,
    decoder: null,
    model: {
      type: "WordPiece",
      unk_token: "zero",
      continuing_subword_prefix: "##",
      vocab: Object.fromEntries(WORDS.map((word, id) => [word, id])),
    },
  }),
);
/** The second of the samples. */
const LINE = "nine two six zero seven eight ten";
project.write("line.txt", `${LINE}\n`);

/** A graph from "x" to "y". */
const writeGraph = (name, nodes, tensors) =>
  project.write(name, model({ inputs: [port("x", "float32", [3])], outputs: [port("y", "float32")], nodes, tensors }));

const install = (name, folder) => fs.symlinkSync(folder, project.file("node_modules", name), "junction");
const outputFindings = async (args, code) =>
  (await json(`check ${args}`, code)).findings
    .filter(({ check }) => check === "outputs")
    .map(({ result, message, details }) => [result, message, ...details].join(" "))
    .join("\n");
const against = (name, code, more = "") =>
  outputFindings(`onnx/${name}.onnx --against onnx/sound.onnx --inputs samples${more}`, code);

test("without a runtime it says how to install one, and then takes the native one first", async () => {
  await refused("run onnx/sound.onnx", /needs onnxruntime.*\nnpm install --save-dev onnxruntime-node\n/);
  await refused("check onnx/sound.onnx --inputs random", /npm install/);
  project.write("node_modules/onnxruntime-node/index.js", "throw new Error('no binary');");
  await refused("run onnx/sound.onnx", /onnxruntime-node does not load: no binary/);
  install("onnxruntime-web", path.join(root, "node_modules", "onnxruntime-web"));
  assert.match(await results("run onnx/nan.onnx"), /NaN or infinity begins at Sqrt node "\/h.1\/act".*made up/s);

  fs.rmSync(project.file("node_modules", "onnxruntime-node"), { recursive: true });
  fs.rmSync(project.file("node_modules", "onnxruntime-web"));
  install("onnxruntime-node", ensureNativeRuntime());
  project.write("node_modules/onnxruntime-web/index.js", "process.exit(9);");
  assert.match(
    await results("run onnx/sound.onnx --inputs samples"),
    /logits +float32 +1 × 5 × 12.*No NaN.* on 2 samples\.\n$/s,
  );
});

test("run predicts a float16 overflow", async () => {
  const { troubles, madeUp } = await json("run onnx/outlier.onnx --inputs samples/1.npz");
  assert.deepEqual(
    [troubles.map(({ text }) => text), madeUp],
    [['In float16, Pow node "/h.2/ln/Pow" would be the first to overflow.'], false],
  );
});

test("run saves the outputs, or chosen activations, with Python's values", async () => {
  const saved = async (...args) => {
    const { code, stderr } = await run([
      "run",
      "onnx/sound.onnx",
      "--inputs",
      "samples/0.npz",
      "-o",
      "run.npz",
      ...args,
    ]);
    assert.equal(code, 0, stderr);
    return openModel(fs.readFileSync(project.file("run.npz")));
  };
  const namesOf = ({ tensors }) => tensors.map(({ name }) => name);
  assert.deepEqual(namesOf(await saved()), ["logits"]);
  assert.equal(namesOf(await saved("--activations", "softmax")).length, 3);
  const all = await saved("--activations", "all");
  const keys = new Map(python.tensors.map(({ name }) => [name.replace(/\W|_/g, ""), name]));
  const renamed = {
    tensors: all.tensors.map((info) => ({ ...info, name: keys.get(info.name.replace(/\W|_/g, "")) })),
  };
  renamed.readFloat32 = (name) => all.readFloat32(renamed.tensors.findIndex((info) => info.name === name));
  assert.deepEqual(await disagreements(renamed, python, 1e-5), []);
});

test("run does not save over a file of its samples", async () => {
  project.write("words.npz", `${LINE}\n`);
  for (const args of ["--inputs samples/0.npz", "--inputs samples"])
    await refused(`run onnx/sound.onnx ${args} -o ./samples/0.npz`, /0.npz is a file of the samples/);
  await refused("run onnx/sound.onnx --text words.npz -o words.npz", /is a file of the samples/);
  assert.deepEqual(fs.readFileSync(project.file("samples/0.npz")), Buffer.from(recorded.samples[0], "base64"));
});

test("text, however it is saved, and safetensors give what the .npz gives, by path and by URL", async (t) => {
  const statsOf = async (args) => (await json(`run ${args}`)).outputs[0].stats;
  const expected = await statsOf("onnx/sound.onnx --inputs samples --sample 1");
  const ids = BigInt64Array.from(LINE.split(" "), (word) => BigInt(WORDS.indexOf(word)));
  project.write("ids.safetensors", safetensors([["input_ids", "I64", [1, 7], ids]]));
  project.write("windows.txt", Buffer.from(`\ufeff\r\n${LINE}\r\n`, "utf16le"));
  project.write("marked.txt", `\ufeff${LINE}`);
  // "zero" is the word for all that the tokenizer does not know.
  project.write("scraped.txt", LINE.replace("zero", "\ufffd"));
  const texts = ["line", "windows", "marked", "scraped"].map((name) => `--text ${name}.txt`);
  for (const args of [...texts, "--inputs ids.safetensors"])
    assert.deepEqual(await statsOf(`onnx/sound.onnx ${args}`), expected, args);
  const server = await serve({ "/": project.folder });
  t.after(server.close);
  assert.deepEqual(await statsOf(`${server.url}onnx/sound.onnx --text line.txt`), expected);
});

test("a server that fails to give the tokenizer is not said to have none", async (t) => {
  const { url } = await startServer(t, (request, response) => {
    const status = { "/private/tokenizer.json": 401, "/store/tokenizer.json": 403 }[request.url] ?? 404;
    if (request.url.endsWith(".onnx")) sendBytes(request, response, fromBase64(recorded.models.sound));
    else response.writeHead(status).end();
  });
  await refused(`run ${url}private/m.onnx --text line.txt`, /tokenizer.json answered HTTP 401.*\n.*--header/);
  await refused(`run ${url}store/m.onnx --text line.txt`, /no tokenizer.json/);
});

test("wrong samples are refused with their cause", async () => {
  project.write("far/away/sound.onnx", fromBase64(recorded.models.sound));
  project.write("latin.txt", Buffer.from("tea\ncafé", "latin1"));
  project.write("wrong.safetensors", safetensors([["input_ids", "F32", [1, 1], Float32Array.of(1)]]));
  await Promise.all([
    refused("run far/away/sound.onnx --text line.txt", /no tokenizer.json.*\n.*--tokenizer/),
    refused("run onnx/sound.onnx --text line.txt --tokenizer line.txt", /not a tokenizer.json/),
    refused("run onnx/sound.onnx --text latin.txt", /Line 2 .*UTF-8/),
    refused("run onnx/sound.onnx --inputs missing.npz", /missing.npz does not exist/),
    refused("run onnx/sound.onnx --inputs far", /holds no samples/),
    refused("run onnx/sound.onnx --inputs wrong.safetensors", /input_ids.*float32.*int64/),
    refused("diff onnx/sound.onnx wrong.safetensors --inputs samples", /wrong.safetensors has no graph/),
    refused("check onnx/sound.onnx --inputs samples --min-output-sqnr 3", /--min-output-sqnr needs/),
  ]);
});

test("diff gives NumPy's figures and the culprit", async () => {
  const args = "diff onnx/sound.onnx onnx/swapped.onnx --inputs samples";
  const { runs } = await json(args);
  near(runs.outputs[0].sqnrDb, recorded.swapped.logits.sqnrDb, 1e-3);
  assert.deepEqual([runs.samples, runs.madeUp, runs.culprit.node], [2, false, "/h.1/act"]);
  assert.match(
    await results(args),
    /logits: 9.0 dB, cosine 0.9418, top-1 agreement 66.\d%, KL 0.074\nThe culprit is Relu/,
  );
});

test("check passes sound models", async () => {
  for (const name of ["fused", "float16", "int8"])
    assert.match(await against(name, 0), /^pass No NaN.*\npass Against.*$/);
  assert.match(
    await outputFindings("onnx/sound.onnx --inputs random"),
    /^pass .*made-up samples.\nnote The inputs are made up/,
  );
});

test("check fails on outputs that differ, are not finite or are under the limit, and names the node", async () => {
  assert.match(
    await against("swapped", 1),
    /fail The outputs differ, although the weights are identical.*"\/h.1\/act"/,
  );
  assert.match(await against("nan", 1), /fail NaN or infinity in 1 output.*"\/h.1\/act"/s);
  assert.match(
    await outputFindings("onnx/nan.onnx --inputs samples", 1),
    /^fail NaN.* begins at Sqrt node "\/h.1\/act"/,
  );
  assert.match(await against("badScale", 1, " --min-output-sqnr 15"), /fail .*limit of 15.0 dB.*"\/h.1\/down\/MatMul"/);
  assert.match(await against("int8", 0, " --min-output-sqnr 15"), /\npass Against/);
});

test("check fails a rounded model whose outputs are ruined, and one that does not run", async () => {
  const weight = [0.51, 1, -1.5];
  const int8 = [tensor("w_quantized", "int8", [3], [34, 67, -100]), floats("w_scale", [], [0.015])];
  const nodesOf = (op) => [
    node("DequantizeLinear", ["w_quantized", "w_scale"], ["w"]),
    node("Mul", ["x", "w"], ["/dense/Mul"]),
    node(op, ["/dense/Mul"], ["y"]),
  ];
  writeGraph("right.onnx", nodesOf("Identity").slice(1), [floats("w", [3], weight)]);
  for (const op of ["Identity", "Neg", "Frobnicate"]) writeGraph(`${op}.onnx`, nodesOf(op), int8);
  const found = (op, code) => outputFindings(`${op}.onnx --against right.onnx --inputs random`, code);
  assert.doesNotMatch(await found("Identity", 0), /fail/);
  assert.match(await found("Neg", 1), /fail The outputs are ruined. The culprit is Identity node "y_node"/);
  assert.match(
    await found("Frobnicate", 1),
    /^fail The model does not run. onnxruntime cannot load the candidate.*Frobnicate/s,
  );
  assert.equal((await run("check right.onnx --against Frobnicate.onnx --inputs random")).code, 2);
});

test("--min-output-sqnr fails an output of another shape, however good the others are", async () => {
  const write = (name, second) =>
    project.write(
      name,
      model({
        inputs: [port("x", "float32", [3])],
        outputs: [port("y", "float32"), port("z", "float32")],
        tensors: [floats("w", [3], [1, 2, 3])],
        nodes: [node("Mul", ["x", "w"], ["y"]), node(second, ["y"], ["z"])],
      }),
    );
  write("both.onnx", "Neg");
  write("summed.onnx", "ReduceSum");
  const found = (name, code) => outputFindings(`${name} --against both.onnx --inputs random --min-output-sqnr 9`, code);
  assert.doesNotMatch(await found("both.onnx", 0), /fail/);
  assert.match(await found("summed.onnx", 1), /fail The outputs .* z: /);
});

test("check does not call a waveform ruined for its phase", async () => {
  for (const [op, weight] of Object.entries({
    Sin: tensor("w", "float16", [3], Uint16Array.of(0x3c00, 0x4000, 0x4200)),
    Cos: floats("w", [3], [1.0001, 2, 3]),
  })) {
    const nodes = [
      node("Cast", ["w"], ["pitch"], { to: 1 }),
      node("Mul", ["x", "pitch"], ["phase"]),
      node(op, ["phase"], ["waveform"]),
    ];
    const ports = { inputs: [port("x", "float32", [3])], outputs: [port("waveform", "float32")] };
    project.write(`${op}.onnx`, model({ ...ports, nodes, tensors: [weight] }));
  }
  const found = await outputFindings("Sin.onnx --against Cos.onnx --inputs random");
  assert.match(found, /\nnote Against the reference, waveform: .*listen/);
});

test("check tells of a float16 overflow that the CPU hides", async () => {
  for (const reference of ["", " --against onnx/outlier.onnx"])
    assert.match(
      await outputFindings(`onnx/outlier16.onnx --inputs samples${reference}`),
      /note .*GPU.*Pow node "\/h.2\/ln\/Pow"/,
    );
});

test("check uses the expected outputs of test_data_set_N", async () => {
  writeGraph("negate.onnx", [node("Neg", ["x"], ["y"])]);
  const write = (set, output) => {
    project.write(`test/test_data_set_${set}/input_0.pb`, floats("", [3], [1, 2, 3]));
    project.write(`test/test_data_set_${set}/output_0.pb`, floats("", [output.length], output));
  };
  write(0, [-1, -2, -3]);
  assert.match(await outputFindings("negate.onnx --inputs test"), /pass Against the expected values, y: identical/);
  for (const wrong of [
    [-1, -2, -3.1],
    [-1, -2],
  ]) {
    write(1, wrong);
    assert.match(await outputFindings("negate.onnx --inputs test", 1), /fail The outputs are not the expected ones/);
  }
});

for (const [name, bytes] of Object.entries(MANUAL_FILES)) project.write(name, bytes);
const PAGE = fs.readFileSync(path.join(root, "docs", "running.md"), "utf8");
for (const [, line, expected] of PAGE.matchAll(/^```console\n\$ npx onnx-tensors (.*?)\n(.*?)^```/gms)) {
  // Integer kernels round differently on each kind of processor.
  const rough = (text) => text.replace(/\b\d+\.\d+( dB|$)|KL \S+|agreement \S+|cosine \S+/gm, "#");
  test(`${line} prints what the manual says`, async () =>
    assert.equal(rough((await run(line)).stdout), rough(expected)));
}
