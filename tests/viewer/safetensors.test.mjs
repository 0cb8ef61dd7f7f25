import assert from "node:assert/strict";
import { encodeSafetensors } from "../../demo/safetensors.mjs";
import { gguf } from "../support/gguf.mjs";
import { eventually, viewerTests } from "./support.mjs";

const checkpoint = (name, ...values) =>
  encodeSafetensors({ [name]: { shape: [values.length], values: Float32Array.from(values) } });
const [FIRST, SECOND] = [1, 2].map((shard) => `model-0000${shard}-of-00002.safetensors`);
const INDEX = "sharded/model.safetensors.index.json";
const test = viewerTests({
  "model.safetensors": checkpoint("a.weight", 1, 2),
  [INDEX]: JSON.stringify({ metadata: {}, weight_map: { "a.weight": FIRST, "b.weight": SECOND } }),
  [`sharded/${FIRST}`]: checkpoint("a.weight", 1, 2),
  [`sharded/${SECOND}`]: checkpoint("b.weight", 3, 4, 5),
  "sharded/config.json": "{}",
  ...Object.fromEntries(
    [0, 1].map((part) => [
      `gguf/model-0000${part + 1}-of-00002.gguf`,
      gguf([[`part${part}.weight`, "F32", [2], Float32Array.of(1, 2)]], { "split.no": part, "split.count": 2 }),
    ]),
  ),
});

for (const [how, give] of Object.entries({
  "a folder": (viewer) => viewer.drop("sharded"),
  "its files": (viewer) => viewer.open(`sharded/${SECOND}`, INDEX, `sharded/${FIRST}`),
  "a URL": (viewer) => viewer.visit({ url: `/models/${INDEX}` }),
  "its index, and then its shards": async (viewer) => {
    await viewer.drop(INDEX);
    await eventually(viewer.alert, /model-00001-of-00002\.safetensors/);
    await viewer.drop(`sharded/${FIRST}`, `sharded/${SECOND}`);
  },
})) {
  test(`a sharded checkpoint opens from ${how}`, async (viewer) => {
    await give(viewer);
    await eventually(viewer.names, ["b.weight", "a.weight"]);
    await viewer.select("b.weight");
    await eventually(async () => (await viewer.figures()).Max, "5");
    assert.deepEqual(await viewer.alerts(), []);
  });
}

test("a checkpoint is exported and compared like any model", async (viewer) => {
  await viewer.open("model.safetensors");
  assert.equal((await viewer.download(/real values/, "Save .npz")).name, "model.npz");
  await viewer.tab("Compare");
  await viewer.pick("Choose its folder", "sharded");
  await eventually(
    async () => (await viewer.rows("Pairs")).map((row) => row.slice(0, 2)),
    [
      ["no originb.weight", ""],
      ["a.weight", "identical"],
    ],
  );
});

test("the sample shows a checkpoint against its export, with the parts of a fused weight", async (viewer) => {
  await viewer.button(/^Did the export keep/).click();
  await eventually(async () => (await viewer.figures())["Identical weights"], "15 of 16");
  assert.equal((await viewer.figures()).Coverage, "100%");
  assert.equal((await viewer.names("Pairs"))[0], "differentlayers.2.attention.output.weight");
  await viewer.search("layer 1 key");
  await eventually(async () => (await viewer.rows("Pairs")).length, 1);
  assert.match((await viewer.rows("Pairs"))[0][2], /part of a tensor, transposed/);
  // With the fused matrix as the reference, a part's index is not the whole's.
  await viewer.select("layers.1.attention.key.weight", "Pairs");
  await viewer.jump("3, 5");
  await eventually(viewer.readout, /^\[3, 5\] = 0 off/);
  const [, value] = (await viewer.readout()).split("reference of ");
  await viewer.button("Swap").click();
  await viewer.search("layer 1 key");
  await viewer.page.keyboard.press("Enter");
  await eventually(viewer.heading, /qkv\.weight\[.*64:128\]/);
  await viewer.jump("5, 3");
  await eventually(viewer.readout, `[5, 3] = 0 off a reference of ${value}`);
});

test("the GGUF sample shows each type in its picture, and its NaN scale is found", async (viewer) => {
  await viewer.button(/^Inside a GGUF/).click();
  await eventually(() => viewer.details.innerText(), /q4_0[^]*q8_0[^]*float32/);
  for (const bits of [4, 8]) await viewer.page.locator(`.treemap .format-bits${bits}`).first().waitFor();
  await viewer.button("Check for problems").click();
  await eventually(() => viewer.rows("Problems"), /blk.1.ffn_up.weight/);
});

test("a split GGUF model opens from its folder", async (viewer) => {
  await viewer.drop("gguf");
  await eventually(async () => (await viewer.names()).sort(), ["part0.weight", "part1.weight"]);
});
