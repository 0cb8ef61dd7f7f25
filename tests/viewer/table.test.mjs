import assert from "node:assert/strict";
import { encodeModel, floats } from "../../scripts/site-onnx.mjs";
import { basic, BASIC_NAMES, count } from "./fixtures.mjs";
import { eventually, viewerTests } from "./support.mjs";

const test = viewerTests({
  "basic.onnx": basic,
  "many.onnx": encodeModel({ initializer: count(50_000).map((n) => floats(`t${n}`, [], () => n)) }),
});

test("the summary gives metadata, inputs, outputs and totals by dtype", async (viewer) => {
  await viewer.open("basic.onnx");
  assert.deepEqual(
    (await viewer.page.locator(".totals tr").allInnerTexts()).slice(1).map((line) => line.split(/[\t\n]+/)),
    [
      ["float32", "3", "605", "2.4 kB"],
      ["int8", "2", "7", "7 B"],
      ["Total", "5", "612", "2.4 kB"],
    ],
  );
  assert.deepEqual(await viewer.page.locator(".definitions div").allInnerTexts(), [
    "x\nfloat32 [batch, 20]",
    "/attention/query_output\nfloat32 [batch, 30]",
    "Producer\nonnx-tensors",
    "IR version\n10",
    "Opsets\nai.onnx 21",
    "licence\nMIT",
  ]);
});

test("the table starts largest first, sorts, and searches nodes too", async (viewer) => {
  await viewer.open("basic.onnx");
  await eventually(viewer.names, BASIC_NAMES);
  const rows = await viewer.rows("Tensors");
  assert.deepEqual(rows[0], ["onnx::MatMul_7", "float32", "2.4 kB", "/attention/query (MatMul)", "20 × 30", ""]);
  assert.deepEqual(rows[2], ["codes", "int8", "6 B", "/unpack (DequantizeLinear)", "2 × 3", "8-bit per tensor"]);
  await viewer.button(/^Name/).click();
  await eventually(viewer.names, BASIC_NAMES.toSorted());
  await viewer.button(/^Name/).click();
  await eventually(viewer.names, BASIC_NAMES.toSorted().reverse());
  await viewer.page.getByRole("searchbox").fill("QUERY float");
  await eventually(viewer.names, ["onnx::MatMul_7"]);
  await viewer.page.getByRole("searchbox").fill("nothing like it");
  await viewer.page.getByText("No tensor matches").waitFor();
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
