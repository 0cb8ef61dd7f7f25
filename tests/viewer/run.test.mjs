// The Run tab, on the small transformers of tests/fixtures/make_runs.py.
import assert from "node:assert/strict";
import { fixture } from "../support/fixtures.mjs";
import { floats, model, node, port } from "../support/onnx.mjs";
import { eventually, viewerTests } from "./support.mjs";

const { models, samples } = fixture("runs");
const bytes = (text) => Buffer.from(text, "base64");
const TOKENIZER = {
  version: "1.0",
  added_tokens: [],
  normalizer: null,
  pre_tokenizer: { type: "Whitespace" },
  post_processor: null,
  decoder: null,
  model: { type: "WordPiece", unk_token: "?", continuing_subword_prefix: "##", vocab: { "?": 0, a: 1, b: 2 } },
};
const test = viewerTests(
  {
    ...Object.fromEntries(Object.entries(models).map(([name, text]) => [`hub/onnx/${name}.onnx`, bytes(text)])),
    "hub/tokenizer.json": JSON.stringify(TOKENIZER),
    "sample.npz": bytes(samples[0]),
    "double.onnx": model({
      inputs: [port("x", "float32", [2])],
      nodes: [node("Add", ["x", "x"], ["y"])],
      outputs: [port("y", "float32", [2])],
    }),
    "test_data_set_0/input_0.pb": floats("x", [2], [3, 4]),
    "test_data_set_0/output_0.pb": floats("y", [2], [6, 9]),
  },
  ["--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader"],
);

const visit = (viewer, name, other) =>
  viewer.visit({
    tab: "run",
    url: `/models/hub/onnx/${name}.onnx`,
    ...(other && { compare: `/models/hub/onnx/${other}.onnx` }),
  });

test("the sample names its culprit in two clicks, and only then fetches the runtime", async (viewer) => {
  const requested = [];
  viewer.site.intercept = ({ url }) => void (url.includes("/runtime/") && requested.push(url));
  await viewer.button(/^Where does the output/).click();
  await viewer.button("Run both").waitFor();
  assert.deepEqual(requested, []);
  await viewer.button("Run both").click();
  await eventually(viewer.heading, /^The culprit is Gemm node "\/layers.2\/Gemm"/);
  assert.ok(requested.some((url) => url.endsWith(".wasm")));
  assert.match(await viewer.details.innerText(), /inputs are made up/);
  await viewer.page.locator(".depth circle.marked").click();
  await eventually(viewer.heading, "/layers.2/Gemm_output");
  await viewer.drawn();
});

test("the first NaN of a run is marked in the list, and opens at its value", async (viewer) => {
  await visit(viewer, "nan");
  await viewer.button("Run").waitFor();
  await viewer.drop("sample.npz");
  await viewer.page.getByText("sample.npz").first().waitFor();
  await viewer.button("Run").click();
  await eventually(viewer.heading, /^NaN or infinity begins at \w+ node "\/h.1\/act"/);
  assert.deepEqual(
    (await viewer.names("Activations")).filter((name) => name.startsWith("first")),
    ["first NaN or ∞/h.1/act_output_0"],
  );
  await viewer.button("Open /h.1/act_output_0").click();
  await eventually(viewer.readout, /= NaN/);
});

test("typed text takes the tokenizer from one folder up, and a second model gives the culprit", async (viewer) => {
  await visit(viewer, "sound", "swapped");
  await viewer.choose("Text");
  await viewer.page.getByLabel("Text, one sample to a line").fill("a b a\nb b");
  await viewer.button("Run both").click();
  await eventually(viewer.heading, /^The culprit is Relu node "\/h.1\/act"/);
  assert.match(await viewer.details.innerText(), /Run on 2 samples/);
});

test("samples that are chosen after going back to a model are the ones that it runs on", async (viewer) => {
  async function runOn(text) {
    await viewer.choose("Text");
    await viewer.page.getByLabel("Text, one sample to a line").fill(text);
    await viewer.button("Run").click();
    await viewer.details.getByText(/Run on/).waitFor();
    return viewer.details.innerText();
  }
  await visit(viewer, "sound");
  assert.match(await runOn("a\n \nb"), /Run on 2 samples/);
  await viewer.button("onnx-tensors").click();
  await viewer.button(/^A tour of tensors/).waitFor();
  await viewer.page.goBack();
  assert.match(await runOn("a\nb\na"), /Run on 3 samples/);
});

test("a test folder's outputs are the reference, and a folder without samples is refused", async (viewer) => {
  await viewer.open("double.onnx");
  await viewer.tab("Run");
  await viewer.choose("Files");
  await viewer.pick("Choose samples", "hub/tokenizer.json");
  await viewer.button("Run").click();
  await eventually(viewer.alert, /hold no samples/);
  await viewer.pick("Choose a test folder", "test_data_set_0");
  await viewer.button("Run").click();
  // 6 and 8 against 6 and 9.
  await eventually(() => viewer.lines("Outputs"), new RegExp(`y: ${(10 * Math.log10(36 + 81)).toFixed(1)} dB`));
});

test("WebGPU is measured against wasm", async (viewer) => {
  await viewer.open("double.onnx");
  await viewer.tab("Run");
  await viewer.page.getByLabel("Backend").selectOption("both");
  await viewer.button("Run").click();
  await viewer.details.getByRole("list", { name: "Outputs" }).waitFor({ timeout: 120_000 });
  assert.match(await viewer.details.innerText(), /WebGPU against wasm[^]*y: identical/);
});

test("without the runtime, the tab says what to install", async (viewer) => {
  viewer.site.intercept = ({ url }, response) => void (url.includes("/runtime/") && response.writeHead(404).end());
  await visit(viewer, "sound");
  await viewer.button("Run").click();
  await eventually(viewer.alert, /npm install onnxruntime-web/);
});
