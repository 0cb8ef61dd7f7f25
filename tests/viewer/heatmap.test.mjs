import assert from "node:assert/strict";
import { floats } from "../../demo/onnx.mjs";
import { assertNear, COLOURS } from "./expected.mjs";
import { modelOf } from "./fixtures.mjs";
import { eventually, viewerTests } from "./support.mjs";

const NEEDLES = { [500 * 1000 + 750]: 9, [1500 * 1000 + 250]: NaN, [1000 * 1000 + 100]: -Infinity };
const SCATTERED = [5, 6, 4 * 400 + 2, 2 * 120000 + 399, 359999];
const test = viewerTests({
  "maps.onnx": modelOf(
    floats("corners", [2, 2], (i) => [-4, 0, 1, 4][i]),
    floats("haystack", [2000, 1000], (i) => NEEDLES[i] ?? (i % 2 ? 0.001 : -0.001)),
    floats("ramp", [400, 500], (i) => i),
    floats("stack", [3, 4, 5], (i) => i),
    floats("vector", [4], (i) => [4, 0, -4, NaN][i]),
    floats("scattered", [3, 300, 400], (i) => (SCATTERED.includes(i) ? NaN : i === 77 ? Infinity : 1)),
    floats("lopsided", [1001], (i) => (i === 0 ? 64 : 0)),
  ),
});

const show = (viewer, name) => viewer.show("maps.onnx", name);

const corners = (viewer) =>
  Promise.all(
    [
      [0.1, 0.1],
      [0.1, 0.9],
      [0.9, 0.9],
    ].map((place) => viewer.pixel(...place)),
  );

async function indexAt(viewer, down, across) {
  await viewer.drawn();
  await viewer.page.mouse.move(0, 0);
  await eventually(viewer.readout, /^Point at/);
  await viewer.hover(down, across);
  // The readout keeps its last value until the new one comes.
  await viewer.page.locator(".readout[aria-busy=false] code").waitFor();
  return (await viewer.readout()).match(/\d+/g).slice(0, 3).map(Number);
}

test("values take their colours from the range, which can be changed", async (viewer) => {
  await show(viewer, "corners");
  assert.deepEqual(await corners(viewer), [COLOURS.mostNegative, COLOURS.zero, COLOURS.mostPositive]);
  await viewer.page.getByRole("img", { name: "Colours from -4 to 4" }).waitFor();
  await viewer.page.getByLabel("Range maximum").fill("1");
  await eventually(() => viewer.pixel(0.9, 0.1), COLOURS.mostPositive);
  await viewer.page.getByLabel("Range minimum").fill("0");
  await eventually(() => corners(viewer), [COLOURS.lowest, COLOURS.lowest, COLOURS.highest]);
  await viewer.page.getByLabel("Range minimum").fill("7");
  assert.match(await viewer.alert(), /Using -4 to 4/);
  assert.deepEqual(await corners(viewer), [COLOURS.mostNegative, COLOURS.zero, COLOURS.mostPositive]);
});

test("one outlier, one NaN and one infinity among two million values each show, and hovering names them", async (viewer) => {
  await show(viewer, "haystack");
  assertNear(await viewer.whereIs(COLOURS.nan), [0.75, 0.25]);
  assertNear(await viewer.whereIs(COLOURS.infinity), [0.5, 0.1]);
  const outlier = await viewer.whereIs(COLOURS.mostPositive);
  assertNear(outlier, [0.25, 0.75]);
  await viewer.hover(...outlier);
  await eventually(viewer.readout, /^\[500, 750\] = 9 /);
  await viewer.button("Clip outliers").click();
  await viewer.page.getByRole("img", { name: "Colours from -0.001 to 0.001" }).waitFor();
});

test("statistics lead to the value that they name", async (viewer) => {
  await show(viewer, "haystack");
  for (const [figure, readout] of [
    [/^Max/, "[500, 750] = 9"],
    [/^NaN/, "[1500, 250] = NaN"],
    [/^Infinite/, "[1000, 100] = -Infinity"],
  ]) {
    await viewer.button(figure).click();
    await eventually(viewer.readout, readout);
  }
});

test("the wheel zooms down to single values under the pointer, and dragging pans", async (viewer) => {
  await show(viewer, "ramp");
  await viewer.hover(0.25, 0.75);
  await viewer.page.mouse.wheel(0, -5000);
  await viewer.page.locator("canvas.zoomed").waitFor();
  const [row, column, value] = await indexAt(viewer, 0.25, 0.75);
  assertNear([row, column], [100, 375], 2);
  assert.equal(await viewer.readout(), `[${row}, ${column}] = ${row * 500 + column}`);

  await viewer.page.mouse.down();
  await viewer.hover(0.75, 0.25);
  await viewer.page.mouse.up();
  assert.equal((await indexAt(viewer, 0.75, 0.25))[2], value);
  await viewer.button("Show all").click();
  assertNear((await indexAt(viewer, 0.75, 0.25)).slice(0, 2), [300, 125], 3);
});

test(
  "a pinch zooms and a tap picks a value",
  async (viewer) => {
    await show(viewer, "ramp");
    const { x, y, width, height } = await viewer.canvas.boundingBox();
    const session = await viewer.page.context().newCDPSession(viewer.page);
    const touch = (type, ...offsets) =>
      session.send("Input.dispatchTouchEvent", {
        type,
        touchPoints: offsets.map((offset, id) => ({ id, x: x + width / 2 + offset, y: y + height / 2 })),
      });
    await touch("touchStart", 0, 50);
    for (const gap of [100, 150, 200]) await touch("touchMove", 0, gap);
    await touch("touchEnd");
    await viewer.page.locator("canvas.zoomed[aria-busy=false]").waitFor();
    await viewer.page.touchscreen.tap(x + 0.9 * width, y + height / 2);
    await eventually(viewer.readout, /^\[/);
    assertNear((await viewer.readout()).match(/\d+/g).slice(0, 2).map(Number), [200, 250 + (0.4 * 500) / 4], 3);
  },
  { hasTouch: true },
);

test("a third axis gets a slider, and the drawn axes can be chosen", async (viewer) => {
  await show(viewer, "stack");
  await viewer.page.getByRole("slider", { name: "Axis 0" }).fill("2");
  await viewer.hover(0.9, 0.9);
  await eventually(viewer.readout, "[2, 3, 4] = 59");
  await viewer.page.getByLabel("Rows").selectOption("0");
  await viewer.page.getByRole("slider", { name: "Axis 1" }).fill("1");
  await viewer.drawn();
  await viewer.hover(0.5, 0.1);
  await eventually(viewer.readout, "[1, 1, 0] = 25");
  assert.deepEqual([await viewer.pixel(0.05, 0.02), await viewer.pixel(0.95, 0.98)], [COLOURS.lowest, COLOURS.highest]);
});

test("a vector is drawn as bars from zero", async (viewer) => {
  await show(viewer, "vector");
  const painted = await Promise.all(
    [
      [0.25, 0.125],
      [0.75, 0.125],
      [0.25, 0.625],
      [0.75, 0.625],
      [0.25, 0.875],
    ].map((place) => viewer.pixel(...place)),
  );
  assert.deepEqual(painted, [COLOURS.bar, [0, 0, 0], [0, 0, 0], COLOURS.bar, COLOURS.nan]);
});

test("statistics and the histogram count every value, on a linear or a logarithmic scale", async (viewer) => {
  await show(viewer, "lopsided");
  const [mean, std] = [64 / 1001, (64 * Math.sqrt(1000)) / 1001].map((figure) => figure.toPrecision(4));
  await eventually(viewer.figures, {
    Min: "0",
    Max: "64",
    Mean: mean,
    Std: std,
    Count: "1,001",
    Zeros: "99.9%",
    NaN: "0",
    Infinite: "0",
  });
  assert.deepEqual(await viewer.page.locator(".histogram title").allTextContents(), [
    "0 to 1: 1,000 values",
    "63 to 64: 1 value",
  ]);
  const ratio = () =>
    viewer.page
      .locator(".histogram rect")
      .evaluateAll(([tall, short]) => short.height.baseVal.value / tall.height.baseVal.value);
  assert.ok((await ratio()) < 0.03);
  await viewer.page.getByLabel("Log counts").check();
  assertNear([await ratio()], [Math.log(2) / Math.log(1001)], 1e-4);
});

test("NaN steps through every NaN, and then starts again", async (viewer) => {
  await show(viewer, "scattered");
  for (const index of ["0, 0, 5", "0, 0, 6", "0, 4, 2", "2, 0, 399", "2, 299, 399", "0, 0, 5"]) {
    await viewer.button(/^NaN/).click();
    await eventually(viewer.readout, `[${index}] = NaN`);
  }
});

test("the + button and a double click zoom to the selected value", async (viewer) => {
  await show(viewer, "ramp");
  const { width, height } = await viewer.canvas.boundingBox();
  const position = { x: 0.2 * width, y: 0.8 * height };
  await viewer.canvas.click({ position });
  await viewer.page.mouse.move(0, 0);
  await eventually(viewer.readout, /^\[\d+, \d+\] = \d+$/);
  const picked = (await viewer.readout()).match(/\d+/g).slice(0, 2).map(Number);
  async function assertCloseUp() {
    await viewer.page.locator("canvas.zoomed[aria-busy=false]").waitFor();
    const { name } = await viewer.download(/^Visible slice as CSV/, "Export");
    const [top, bottom, left, right] = name.match(/\d+/g).map(Number);
    assert.ok(bottom - top < 30 && right - left < 30, name);
    assertNear([(top + bottom) / 2, (left + right) / 2], picked, 1);
  }
  for (let presses = 0; presses < 5; presses++) await viewer.button("Zoom in").click();
  await assertCloseUp();
  await viewer.button("Show all").click();
  await viewer.drawn();
  await viewer.canvas.dblclick({ position });
  await assertCloseUp();
});

test("Heatmap and Values keep the place and the range", async (viewer) => {
  await show(viewer, "ramp");
  await viewer.page.getByLabel("Range maximum").fill("123456");
  await viewer.hover(0.75, 0.75);
  await viewer.page.mouse.wheel(0, -500);
  await viewer.page.locator("canvas.zoomed").waitFor();
  const before = await indexAt(viewer, 0.5, 0.5);
  await viewer.choose("Values");
  await eventually(
    async () => (await viewer.rows("Values")).flat().includes(String(before[0] * 500 + before[1])),
    true,
  );
  await viewer.choose("Heatmap");
  assert.equal(await viewer.page.getByLabel("Range maximum").inputValue(), "123456");
  assert.deepEqual(await indexAt(viewer, 0.5, 0.5), before);
  await viewer.choose("Values");
  await viewer.list("Values").evaluate((grid) => grid.scrollTo(0, 0));
  await eventually(async () => (await viewer.rows("Values"))[0][0], "0");
  await viewer.choose("Heatmap");
  assertNear((await indexAt(viewer, 0.001, 0.001)).slice(0, 2), [0, 0], 0);
});
