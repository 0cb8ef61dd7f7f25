import assert from "node:assert/strict";
import { encodeModel, floats, node } from "../../demo/onnx.mjs";
import { basic, BASIC_NAMES, count, modelOf } from "./fixtures.mjs";
import { eventually, PHONE, viewerTests } from "./support.mjs";

/** As PyTorch exports it: the matrices have numbers for names, and the biases keep theirs. */
function transformer() {
  const parts = count(14).flatMap((layer) =>
    ["query", "key"].map((part, at) => ({
      matrix: `onnx::MatMul_${820 + 2 * layer + at}`,
      bias: `encoder.layer.${layer}.attention.self.${part}.bias`,
      path: `/encoder/layer.${layer}/attention/self/${part}`,
    })),
  );
  return encodeModel({
    initializer: [
      floats("embeddings.weight", [1000, 24], () => 1),
      floats("epsilon", [], () => 1),
      ...parts.flatMap(({ matrix, bias }) => [floats(bias, [24], () => 1), floats(matrix, [24, 24], () => 1)]),
    ],
    node: parts.flatMap(({ matrix, bias, path }) => [
      node("MatMul", `${path}/MatMul`, ["x", matrix]),
      node("Add", `${path}/Add`, [bias, `${path}/MatMul_output`]),
    ]),
  });
}

const QUERY = "encoder.layer.3.attention.self.query.weight";
const test = viewerTests({
  "transformer.onnx": transformer(),
  "basic.onnx": basic,
  "flat.onnx": modelOf(...count(40).map((n) => floats(`encoder_block_${n}_kernel`, [100], () => n))),
  "crumbs.onnx": modelOf(
    floats("loaf", [9000], () => 1),
    ...count(3000).map((n) => floats(`crumb${n}`, [3], () => n)),
  ),
  "many.onnx": encodeModel({ initializer: count(50_000).map((n) => floats(`t${n}`, [], () => n)) }),
});

test("the overview counts parameters of weights only, and gives formats, operators and metadata", async (viewer) => {
  await viewer.open("basic.onnx");
  const bytes = 4 * 604 + 6 + 4 + 1;
  assert.deepEqual(await viewer.figures(), {
    Size: "2.4 kB",
    Parameters: "610",
    Weights: "3",
    "Bits per weight": ((8 * bytes) / 610).toPrecision(3),
  });
  assert.deepEqual(
    (await viewer.page.locator(".totals tr").allInnerTexts()).slice(1).map((line) => line.split(/[\t\n]+/)),
    [
      ["float32", "2", "604", "2.4 kB"],
      ["8-bit", "1", "6", "11 B"],
    ],
  );
  assert.deepEqual((await viewer.page.locator(".chips div").allTextContents()).sort(), [
    "DequantizeLinear1",
    "MatMul1",
  ]);
  assert.deepEqual(await viewer.page.locator(".definitions div").allInnerTexts(), [
    "x\nfloat32 [batch, 20]",
    "/attention/query_output\nfloat32 [batch, 30]",
    "Producer\nonnx-tensors",
    "IR version\n10",
    "Opsets\nai.onnx 21",
    "licence\nMIT",
  ]);
});

test("the picture of the bytes has each part to scale, and leads through modules to tensors", async (viewer) => {
  await viewer.open("transformer.onnx");
  const embeddings = viewer.page.getByTitle("embeddings.weight: 96.0 kB, float32");
  const [tile, whole] = await Promise.all([embeddings.boundingBox(), viewer.page.locator(".treemap").boundingBox()]);
  const share = 96000 / (96000 + 28 * 4 * (24 * 24 + 24));
  assert.ok(Math.abs((tile.width * tile.height) / (whole.width * whole.height) - share) < 0.02);
  await viewer.page.getByText("96.0 kB of 163.2 kB (58.8%) is one float32 weight: embeddings.weight").waitFor();
  await viewer.page.getByTitle(/^encoder\.layer: /).click();
  await embeddings.waitFor({ state: "detached" });
  await viewer.page.getByTitle(`${QUERY}: 2.3 kB, float32`).click();
  await eventually(viewer.heading, QUERY);
  await viewer.page.goBack();
  await viewer.button("Whole model").click();
  await embeddings.waitFor();
});

test("the table has weights first, by label and largest first, and the rest one click away", async (viewer) => {
  await viewer.open("basic.onnx");
  await eventually(
    () => viewer.rows("Tensors"),
    [
      ["attention.weight", "2.4 kB", "20 × 30", "onnx::MatMul_7", "float32"],
      ["bias", "16 B", "4", "", "float32"],
      ["codes", "6 B", "2 × 3", "", "8-bit"],
    ],
  );
  await viewer.choose("All 5");
  await eventually(viewer.names, BASIC_NAMES);
  await viewer.button(/^Label/).click();
  await eventually(viewer.names, BASIC_NAMES.toSorted());
  await viewer.button(/^Label/).click();
  await eventually(viewer.names, BASIC_NAMES.toSorted().reverse());
  await viewer.search("QUERY float");
  await eventually(viewer.names, ["attention.weight"]);
  await viewer.search("nothing like it");
  await viewer.page.getByText("No tensor matches").waitFor();
});

test("search takes dots, slashes and spaces alike, numbers whole, and shapes", async (viewer) => {
  await viewer.open("transformer.onnx");
  for (const text of ["layer.3.attention.self.query", QUERY, "layer 3 query", "layer/3/query", "MatMul_826"]) {
    await viewer.search("1000x24");
    await eventually(viewer.names, ["embeddings.weight"]);
    await viewer.search(text);
    await eventually(async () => (await viewer.rows("Tensors"))[0]?.[3], "onnx::MatMul_826");
    assert.ok((await viewer.names()).every((label) => label.startsWith("encoder.layer.3.attention.self.query")));
  }
  await viewer.search("epsilon");
  await viewer.button("No weight matches. Show 1 other tensor").click();
  await eventually(viewer.names, ["epsilon"]);
});

test("Enter and Down in the search box go to the results", async (viewer) => {
  const { keyboard } = viewer.page;
  await viewer.open("transformer.onnx");
  await viewer.search("layer 3 query");
  await keyboard.press("Enter");
  await eventually(viewer.heading, QUERY);
  await viewer.search("layer 13 key");
  await keyboard.press("ArrowDown");
  await viewer.page.locator(".list:focus").waitFor();
  await keyboard.press("ArrowDown");
  await keyboard.press("Enter");
  await eventually(viewer.heading, "encoder.layer.13.attention.self.key.bias");
});

test("of 50,000 rows only those in view are drawn, and each can be reached", async (viewer) => {
  await viewer.open("many.onnx");
  await eventually(async () => (await viewer.names())[0], "t0");
  assert.equal(await viewer.list("Tensors").evaluate((list) => list.scrollTop), 0);
  await viewer.list("Tensors").evaluate((list) => (list.scrollTop = list.scrollHeight / 2));
  await eventually(async () => (await viewer.names()).includes("t25000"), true);
  assert.ok((await viewer.names()).length < 50);
  await viewer.list("Tensors").press("End");
  await viewer.list("Tensors").press("Enter");
  assert.equal(await viewer.page.getByLabel("Value", { exact: true }).innerText(), "49999");
  await viewer.page.getByRole("searchbox").fill("t31415");
  await eventually(viewer.names, ["t31415"]);
});

test("tiles are named by what tells them apart", async (viewer) => {
  await viewer.open("flat.onnx");
  const labels = () => viewer.page.locator(".tile span").allTextContents();
  await eventually(async () => (await labels()).map(Number.parseFloat).sort((a, b) => a - b), count(40));
});

test("a tile of small tensors opens, and closing a tensor returns to it", async (viewer) => {
  await viewer.open("crumbs.onnx");
  await viewer.page.getByTitle(/^2,801 small tensors/).click();
  await viewer.page.getByTitle(/^2,601 small tensors/).waitFor();
  await viewer.page.getByTitle(/^crumb300: /).click();
  await eventually(viewer.heading, "crumb300");
  await viewer.button("Back to the model").click();
  await viewer.page.getByTitle(/^2,601 small tensors/).waitFor();
});

test(
  "on a phone the search is on the first screen, and closing a tensor returns to the list's place",
  async (viewer) => {
    await viewer.open("transformer.onnx");
    assert.ok((await viewer.page.getByRole("searchbox").boundingBox()).y < PHONE.height / 3);
    await eventually(async () => (await viewer.names())[0], "embeddings.weight");
    await viewer.list("Tensors").evaluate((list) => (list.scrollTo(0, 1000), scrollTo(0, 120)));
    const row = viewer.list("Tensors").getByTitle("encoder.layer.11.attention.self.query.weight");
    const before = await row.boundingBox();
    await row.click();
    await viewer.drawn();
    await viewer.button("Back to the model").click();
    await eventually(() => row.boundingBox(), before);
  },
  { viewport: PHONE },
);
