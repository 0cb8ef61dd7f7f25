// What we write loads and gives the right outputs in each onnxruntime that people use, and in transformers.js.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { openModel, Tensor } from "onnx-tensors";
import { calibrate } from "onnx-tensors/run";
import { rewrite } from "onnx-tensors/write";
import { launchChromium } from "../../scripts/chromium.mjs";
import { nativeRuntime } from "../../scripts/native-runtime.mjs";
import { serve } from "../../scripts/serve.mjs";
import { root } from "../../scripts/tools.mjs";
import { python } from "../models/python.mjs";
import { openWritten, save, sqnrDb } from "../support/drafts.mjs";
import { OUTPUT_DB, randomModel } from "../support/layers.mjs";
import { floats, model, node, port } from "../support/onnx.mjs";
import { Random } from "../support/random.mjs";
import { temporaryFolder } from "../support/sources.mjs";
import { outputsOf } from "./outputs.mjs";

const runtime = nativeRuntime();
const folder = temporaryFolder({ after });
const installed = (...names) => path.join(root, "tests", "hosts", "node_modules", ...names);

/** Between them, they have every pattern that we write, also for rows that end inside a block. */
const MODELS = [
  { kinds: ["matMul", "matMul", "matMul", "gemm", "gather", "conv"], sizes: [50, 37], seed: 6 },
  { kinds: ["matMul", "gemm", "transposed", "tiedTwice", "reshaped"], sizes: [160, 44], seed: 8 },
  { kinds: ["gather"], sizes: [64, 44], seed: 1, formats: ["original", "int8", "int4"] },
  { kinds: ["embeddings"], sizes: [64, 44], seed: 1, formats: ["original", "int8", "mixed"] },
  // On WebGPU, onnxruntime-web's plain build has no MatMul of a vector, so only what replaces that can run.
  { kinds: ["matMul"], sizes: [50, 37], seed: 1, formats: ["original", "int4", "calibrated"] },
];
const LEAST_DB = { ...OUTPUT_DB, mixed: OUTPUT_DB.int4, calibrated: OUTPUT_DB.int4 };

const cases = [];
for (const [index, { kinds, sizes, seed, formats }] of MODELS.entries()) {
  const source = randomModel(new Random(`runtimes ${seed}`), kinds, { sizes, only: "float32" });
  const [opened, own] = [await openWritten(source), path.join(folder, `${index}`)];
  const calibration = await calibrate(opened, [source.feeds], { runtime });
  const variants = {
    original: {},
    ...Object.fromEntries(Object.keys(OUTPUT_DB).map((format) => [format, { weights: () => format }])),
    mixed: { weights: "int4", externalData: "mixed.onnx_data" },
    calibrated: { weights: () => "int4", calibration },
  };
  const feeds = Object.entries(source.feeds).map(([name, { dtype, shape }]) => {
    return { name, dtype, shape, values: Array.from(source.feeds[name].values(), Number) };
  });
  for (const [format, options] of Object.entries(variants)) {
    if (formats && !formats.includes(format)) continue;
    const draft = await rewrite(opened, { externalData: false, ...options, name: `${format}.onnx` });
    await save(draft, own);
    cases.push({ index, format, files: draft.files.map(({ name }) => name), feeds });
  }
  for (const [name, feed] of Object.entries(source.feeds))
    fs.writeFileSync(path.join(own, `${name}.pb`), feed.encode());
}

const server = await serve({
  "/files/": folder,
  "/1.22/": installed("onnxruntime-web-1.22", "dist"),
  "/current/": path.join(root, "node_modules", "onnxruntime-web", "dist"),
  "/runtimes/": import.meta.dirname,
  "/installed/": installed(),
  "/": path.join(root, "tests", "fixtures", "page"),
});
// WebGPU in software, so that no GPU is needed.
const browser = await launchChromium(["--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader"]);
after(() => browser.close().finally(server.close));

const runNatively = (each) => outputsOf(runtime, each, "cpu", (file) => fs.readFileSync(path.join(folder, file)));

async function checkAll(run) {
  let expected;
  for (const each of cases) {
    if (each.format === "original") {
      expected = await runNatively(each);
      continue;
    }
    for (const [name, { dims, values }] of Object.entries(await run(each))) {
      const [what, decibels] = [`${each.format}, ${name}`, sqnrDb(expected[name].values, values)];
      assert.deepEqual(dims, expected[name].dims, what);
      assert.ok(decibels >= LEAST_DB[each.format], `${what}: ${decibels} dB`);
    }
  }
}

test("the cases have a vector, a scalar index and no index at all", () => {
  const kinds = cases.flatMap(({ feeds }) =>
    feeds.map(({ dtype, shape }) => `${dtype} ${shape.includes(0) ? "empty" : shape.length}`),
  );
  for (const kind of ["float32 1", "float32 3", "int64 0", "int64 1", "int64 empty"])
    assert.ok(kinds.includes(kind), kind);
});

test("onnxruntime-node", () => checkAll(runNatively));

test("onnxruntime for Python", () => {
  for (const figures of python(
    "run_rewritten.py",
    "graphs",
    ...MODELS.map((_, index) => path.join(folder, `${index}`)),
  ))
    for (const [format, decibels] of Object.entries(figures)) assert.ok(decibels >= LEAST_DB[format], format);
});

async function newPage(t) {
  const page = await browser.newPage();
  t.after(() => page.close());
  await page.route(
    (url) => url.hostname !== "127.0.0.1" && url.protocol !== "blob:",
    (route) => route.abort(),
  );
  await page.goto(server.url);
  return page;
}

for (const build of ["1.22/ort.min.mjs", "current/ort.min.mjs", "current/ort.webgpu.min.mjs"]) {
  for (const provider of ["wasm", "webgpu"]) {
    test(`onnxruntime-web ${build} on ${provider}`, async (t) => {
      const page = await newPage(t);
      const inPage = async ([build, each, provider]) => {
        const [ort, { outputsOf }] = [await import(`/${build}`), await import("/runtimes/outputs.mjs")];
        return outputsOf(ort, each, provider, async (file) => (await fetch(`/files/${file}`)).bytes());
      };
      await checkAll((each) => page.evaluate(inPage, [build, each, provider]));
    });
  }
}

const WORDS = ["[UNK]", "a", "small", "model", "runs", "here"];

/** A repository as the Hub has them, of an encoder with a side file. Gives the embedding of "a small model". */
async function writeRepository(repository) {
  const random = new Random("repository");
  const matrix = (name, rows) => floats(name, [rows, 64], random.floats(rows * 64));
  const bytes = model({
    inputs: ["input_ids", "attention_mask"].map((name) => port(name, "int64", ["batch", "length"])),
    tensors: [matrix("table", 500), matrix("first", 64), matrix("second", 64)],
    nodes: [
      node("Gather", ["table", "input_ids"], ["rows"]),
      node("MatMul", ["rows", "first"], ["hidden"]),
      node("MatMul", ["hidden", "second"], ["last_hidden_state"]),
    ],
    outputs: [port("last_hidden_state", "float32", ["batch", "length", 64])],
  });
  await save(await rewrite(await openModel(bytes), { externalData: "model.onnx_data" }), path.join(repository, "onnx"));
  const vocab = Object.fromEntries(WORDS.map((word, id) => [word, id]));
  const files = {
    "config.json": { model_type: "bert" },
    "tokenizer_config.json": { tokenizer_class: "BertTokenizer", pad_token: "[UNK]", model_max_length: 512 },
    "tokenizer.json": {
      ...{ added_tokens: [], normalizer: null, post_processor: null, decoder: null },
      pre_tokenizer: { type: "BertPreTokenizer" },
      model: { type: "WordPiece", unk_token: "[UNK]", continuing_subword_prefix: "##", vocab },
    },
  };
  for (const [name, content] of Object.entries(files))
    fs.writeFileSync(path.join(repository, name), JSON.stringify(content));
  const ids = Tensor.from([1n, 2n, 3n], [1, 3], { dtype: "int64" }).toOrt();
  const feed = new runtime.Tensor(ids.type, ids.data, ids.dims);
  const { data } = (await (await runtime.InferenceSession.create(bytes)).run({ input_ids: feed, attention_mask: feed }))
    .last_hidden_state;
  return Array.from({ length: 64 }, (_, i) => (data[i] + data[64 + i] + data[128 + i]) / 3);
}

test("the manual's recipe ends with transformers.js running a shrunk model, in Node and in a page", async (t) => {
  const expected = await writeRepository(path.join(folder, "models", "encoder"));
  fs.writeFileSync(path.join(folder, "samples.txt"), "a small model runs here\na model\nhere runs a small model\n");
  fs.symlinkSync(installed(), path.join(folder, "node_modules"));
  const manual = fs.readFileSync(path.join(root, "docs", "writing.md"), "utf8");
  const [, command, code] = /^## In transformers\.js$.*?^npx onnx-tensors (.*?)$.*?^```mjs\n(.*?)^```/ms.exec(manual);
  const inNode = (...args) => {
    const { status, stdout, stderr } = spawnSync(process.execPath, args, { cwd: folder, encoding: "utf8" });
    assert.equal(status, 0, stderr);
    return stdout;
  };
  const printed = inNode(path.join(root, "dist", "cli", "main.js"), ...command.split(" "));
  assert.match(printed, /2 weights to int4.*use_external_data_format: 1.*with calibration/s);

  fs.writeFileSync(path.join(folder, "recipe.mjs"), `${code}export default Array.from(embedding.data);`);
  const recipe = JSON.stringify(pathToFileURL(path.join(folder, "recipe.mjs")));
  const found = inNode(
    "--input-type=module",
    "--eval",
    `console.log(JSON.stringify((await import(${recipe})).default))`,
  );
  assert.ok(sqnrDb(expected, JSON.parse(found)) > OUTPUT_DB.int4);

  const page = await newPage(t);
  await page.goto(`${server.url}files/samples.txt`);
  const inPage = await page.evaluate(async () => {
    const library = "/installed/@huggingface/transformers/dist/transformers.js";
    const textContent = JSON.stringify({ imports: { "@huggingface/transformers": library } });
    document.head.append(Object.assign(document.createElement("script"), { type: "importmap", textContent }));
    // By default it fetches its runtime from a CDN.
    const wasm = "/installed/onnxruntime-web/dist/ort-wasm-simd-threaded.asyncify";
    (await import(library)).env.backends.onnx.wasm.wasmPaths = { mjs: `${wasm}.mjs`, wasm: `${wasm}.wasm` };
    return (await import("/files/recipe.mjs")).default;
  });
  assert.ok(sqnrDb(expected, inPage) > OUTPUT_DB.int4);
});
