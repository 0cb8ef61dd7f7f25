import assert from "node:assert/strict";
import { encodeModel, floats, node, sparse, tensor } from "../../demo/onnx.mjs";
import { assertNear, COLOURS } from "./expected.mjs";
import { basic, modelOf, REAL_CODES } from "./fixtures.mjs";
import { eventually, viewerTests } from "./support.mjs";

const SIDE = 2 ** 20;
// The floats' texts are NumPy's digits for the same values as float32.
const TEXTS = [
  [
    "float32",
    Float32Array.of(0.001, 1 / 3, -0, 16777216, 3.4028234663852886e38, 1e-45, 0.000025, NaN, -Infinity),
    ["0.001", "0.33333334", "-0", "16777216", "3.4028235e+38", "1e-45", "2.5e-5", "NaN", "-Infinity"],
  ],
  ["float64", Float64Array.of(0.1 + 0.2, 1e308), ["0.30000000000000004", "1e+308"]],
  ["float16", Uint16Array.of(0x2e66, 0x3555, 0x7bff, 0x0001), ["0.099975586", "0.33325195", "65504", "5.9604645e-8"]],
  ["bfloat16", Uint16Array.of(0x3dcd, 0x3f9b), ["0.100097656", "1.2109375"]],
  ["float8e4m3fn", Uint8Array.of(0x1d, 0x41, 0x7e), ["0.1015625", "2.25", "448"]],
  ["int64", BigInt64Array.of(2n ** 53n + 1n, -(2n ** 63n)), ["9007199254740993", "-9223372036854775808"]],
  ["uint64", BigUint64Array.of(2n ** 64n - 1n, 0n), ["18446744073709551615", "0"]],
  ["bool", Uint8Array.of(1, 0), ["true", "false"]],
  ["complex64", Float32Array.of(0.1, -2, 0, 0.3), ["0.1-2j", "0+0.3j"]],
  ["string", ["naïve", "<b>bold</b>"], ["naïve", "<b>bold</b>"]],
];

const test = viewerTests({
  "basic.onnx": basic,
  "dtypes.onnx": modelOf(...TEXTS.map(([dtype, data, texts]) => tensor(`of ${dtype}`, dtype, [texts.length], data))),
  "shapes.onnx": encodeModel({
    initializer: [
      floats("ramp", [1000, 700], (i) => i),
      floats("scalar", [], () => 0.001),
      tensor("lines", "string", [2], ["one\ntwo", "three"]),
      floats("five", [2, 80, 2, 3, 100], (i) => i),
      floats("loud", [3, 10], (i) => ({ 3: 65519, 7: 65520, 21: -1e5 })[i] ?? 0),
      floats("quiet", [2], () => 65519),
      floats("empty", [0, 3], () => 0),
    ],
    sparseInitializer: [
      sparse(
        "vast",
        [SIDE, SIDE],
        [
          [5, 0.25],
          [(SIDE / 2) * SIDE + SIDE / 4, -7],
          [SIDE * SIDE - 1, 1.5],
        ],
      ),
    ],
  }),
  "packed.onnx": encodeModel({
    initializer: [
      tensor("packed", "uint8", [2, 1, 8], new Uint8Array(16).fill(0x9f)),
      floats("scales", [2], (i) => i + 1),
      // Rows of 40 codes in three blocks. The low half of a byte comes first.
      tensor(
        "padded",
        "uint8",
        [2, 3, 8],
        Uint8Array.from({ length: 48 }, (_, i) => (i === 24 + 17 ? 0x21 : 0)),
      ),
      floats("steps", [6], (i) => i + 1),
      tensor("zeros", "uint8", [2, 2], Uint8Array.of(0x21, 0x03, 0x65, 0x07)),
    ],
    node: [
      node(
        "MatMulNBits",
        "product",
        ["x", "packed", "scales"],
        { K: 16, N: 2, bits: 4, block_size: 16 },
        "com.microsoft",
      ),
      node(
        "MatMulNBits",
        "other",
        ["x", "padded", "steps", "zeros"],
        { K: 40, N: 2, bits: 4, block_size: 16 },
        "com.microsoft",
      ),
    ],
  }),
});

const values = async (viewer) => (await viewer.rows("Values")).flat();

test("each value is the shortest text that is that number, also in a narrow float", async (viewer) => {
  await viewer.open("dtypes.onnx");
  for (const [dtype, , texts] of TEXTS) {
    await viewer.select(`of ${dtype}`);
    if (dtype !== "string" && dtype !== "complex64") await viewer.choose("Values");
    await eventually(() => values(viewer), texts);
  }
});

test("the grid draws only what is in view, and jumps to an index", async (viewer) => {
  await viewer.open("shapes.onnx");
  await viewer.select("ramp");
  await viewer.choose("Values");
  await viewer.jump("[812, 655]");
  await eventually(viewer.readout, "[812, 655] = 569055");
  assert.equal(await viewer.list("Values").getByRole("gridcell", { selected: true }).innerText(), "569055");
  assert.ok((await values(viewer)).length < 600);
  await viewer.jump("1403");
  await eventually(viewer.readout, "[2, 3] = 1403");
  await viewer.list("Values").press("ArrowDown");
  await eventually(viewer.readout, "[3, 3] = 2103");
  await viewer.list("Values").evaluate((grid) => grid.scrollTo(grid.scrollWidth, grid.scrollHeight));
  await eventually(async () => (await values(viewer)).at(-1), "699999");
  await viewer.jump("1000, 0");
  assert.equal(await viewer.alert(), "Give an index from 0, 0 to 999, 699.");
});

test("a scalar shows its value and an empty tensor says that it is", async (viewer) => {
  await viewer.open("shapes.onnx");
  await viewer.select("scalar");
  assert.equal(await viewer.page.getByLabel("Value", { exact: true }).innerText(), "0.001");
  await viewer.select("empty");
  assert.match(await viewer.details.innerText(), /empty: its shape, 0 × 3, holds no values/);
});

test("a sparse tensor of 2^40 elements has a heatmap, a list of entries and a grid", async (viewer) => {
  await viewer.open("shapes.onnx");
  await viewer.select("vast");
  await viewer.drawn();
  assertNear(await viewer.whereIs(COLOURS.mostNegative), [0.5, 0.25]);
  await viewer.choose("Entries");
  await eventually(
    () => viewer.rows("Stored entries"),
    [
      ["[0, 5]", "0.25"],
      ["[524288, 262144]", "-7"],
      ["[1048575, 1048575]", "1.5"],
    ],
  );
  await viewer.page.getByText("[524288, 262144]").click();
  await eventually(viewer.readout, "[524288, 262144] = -7");
  await viewer.choose("Values");
  await viewer.jump("-1, -1");
  await eventually(viewer.readout, "[1048575, 1048575] = 1.5");
  const [grid, cell] = await Promise.all(
    [viewer.list("Values"), viewer.list("Values").getByRole("gridcell", { selected: true })].map((part) =>
      part.boundingBox(),
    ),
  );
  assertNear([cell.x + cell.width, cell.y + cell.height], [grid.x + grid.width, grid.y + grid.height], 20);
  await viewer.page.locator("summary", { hasText: "Export" }).click();
  await viewer.button("Tensor as .npy").click();
  assert.match(await viewer.alert(), /1,099,511,627,776 values[^]*visible slice/);
});

test("a quantized tensor switches between real and stored values, and explains itself", async (viewer) => {
  await viewer.open("basic.onnx");
  await viewer.select("codes");
  await eventually(
    () => viewer.page.getByRole("region", { name: "Quantization" }).innerText(),
    /8-bit linear[^]*one scale for the whole tensor[^]*Scale\s+0\.5\s+Zero point\s+2\b/,
  );
  await viewer.choose("Values");
  await eventually(() => values(viewer), REAL_CODES.map(String));
  await eventually(async () => (await viewer.figures()).Max, "62.5");
  await viewer.choose("Stored");
  await eventually(() => values(viewer), ["-4", "0", "2", "6", "10", "127"]);
  await eventually(async () => (await viewer.figures()).Max, "127");
});

test("a packed weight's stored view keeps the selection, and gives its code, scale and zero point", async (viewer) => {
  await viewer.open("packed.onnx");
  await viewer.select("packed");
  await eventually(
    () => viewer.details.innerText(),
    /each block of 16 values[^]*2 values from 1 to 2\s+Zero point\s+8\b/,
  );
  await viewer.jump("1, 14");
  await eventually(viewer.readout, `[1, 14] = ${(15 - 8) * 2}`);
  await viewer.choose("Stored");
  await eventually(viewer.readout, "[1, 14] = 15 with scale 2 and zero point 8");
  await eventually(async () => (await viewer.figures()).Min, "9");

  await viewer.select("padded");
  await viewer.choose("Values");
  await viewer.jump("1, 35");
  await eventually(viewer.readout, `[1, 35] = ${(2 - 7) * 6}`);
  await viewer.choose("Stored");
  await eventually(viewer.readout, "[1, 35] = 2 with scale 6 and zero point 7");
  await eventually(async () => (await viewer.figures()).Count, "80");
});

test("a string's further lines have a sign", async (viewer) => {
  await viewer.open("shapes.onnx");
  await viewer.select("lines");
  await eventually(() => values(viewer), ["one ↵ two", "three"]);
});

test("other axes keep the selected value in view, and the hint has room for them all", async (viewer) => {
  await viewer.open("shapes.onnx");
  await viewer.select("five");
  await viewer.choose("Values");
  await viewer.jump("1, 70, 1, 2, 90");
  const value = String((((1 * 80 + 70) * 2 + 1) * 3 + 2) * 100 + 90);
  await eventually(viewer.readout, `[1, 70, 1, 2, 90] = ${value}`);
  await viewer.page.getByLabel("Columns").selectOption("3");
  await eventually(() => viewer.list("Values").getByRole("gridcell", { selected: true }).allInnerTexts(), [value]);
  const box = viewer.page.getByLabel("Go to index");
  await box.fill(await box.getAttribute("placeholder"));
  assert.ok(await box.evaluate((input) => input.scrollWidth <= input.clientWidth));
});

test("float16 overflows are stepped through", async (viewer) => {
  await viewer.show("shapes.onnx", "loud");
  for (const readout of ["[0, 7] = 65520", "[2, 1] = -100000", "[0, 7] = 65520"]) {
    await viewer.button("Next float16 overflow").click();
    await eventually(viewer.readout, readout);
  }
  await viewer.select("quiet");
  await viewer.drawn();
  assert.equal(await viewer.button("Next float16 overflow").count(), 0);
});
