// Files of about 100 KB at most, each built to multiply some cost.
import { compareModels, openModel } from "onnx-tensors";
import { attempt, checkVerdict } from "./exercise.mjs";
import { tensor } from "../support/onnx.mjs";
import { field, int, join, tag, varint } from "../support/protobuf.mjs";
import { attribute, initializer, model, nested, node, repeat, sparse, sparseInitializer, times } from "./terse.mjs";

const ONE = join(Float32Array.of(1));
const BYTE = Buffer.of(1);
const LONG_NAME = "n".repeat(30_000);
const HIGHEST_RANK = Array(254).fill(1);
const id = (i) => i.toString(36);
const scalar = (name) => initializer(name, "float32", [], ONE);
const dequantize = (weight, scale, ...rest) => node("DequantizeLinear", [weight, scale], "", ...rest);
const ones = (count) => repeat(ONE, count);

export const HOSTILE = {
  "empty tensors": () => model(repeat(field(5), 20_000)),
  "empty tensors under a long name": () => model(node("X", [], LONG_NAME, attribute("a", repeat(field(10), 20_000)))),
  "empty nodes": () => model(repeat(field(1), 50_000)),
  "empty attributes": () => model(field(1, repeat(field(5), 50_000))),
  "empty inputs": () => model(repeat(field(11), 50_000)),
  "subgraphs under a long name": () => model(node(LONG_NAME, [], "", attribute(LONG_NAME, repeat(field(11), 20_000)))),
  "tensors in a deep subgraph": () => model(nested(32, repeat(initializer("", "float32", [0]), 10_000))),
  "names looked up from a deep subgraph": () =>
    model(
      nested(
        32,
        node(
          "X",
          Array.from({ length: 20_000 }, (_, i) => id(i)),
        ),
      ),
    ),
  "one tensor in many pieces": () =>
    model(
      node(
        "Constant",
        [],
        "c",
        attribute("value", field(5, tensor("", "int8", [25_000])), repeat(field(5, int(5, 1)), 25_000)),
      ),
    ),
  "unknown fields between known ones": () =>
    model(field(5, tensor("t", "float32", [], ONE), repeat(join(int(15, 0), int(2, 1)), 25_000))),
  "tensors of one name": () => model(repeat(initializer("w", "int8", [], BYTE), 10_000)),
  "one tensor at every input of a long name": () =>
    model(scalar("w"), node(LONG_NAME, Array(10_000).fill("w"), "", field(3, LONG_NAME))),
  "many inputs and attributes on one node": () =>
    model(scalar("w"), node("Transpose", Array(15_000).fill("w"), "", repeat(field(5), 25_000))),
  "a chain of copies": () =>
    model(
      initializer("0", "int8", HIGHEST_RANK, BYTE),
      scalar("_"),
      times(4000, (i) => node("Identity", [id(i)], id(i + 1))),
      dequantize(id(4000), "_"),
    ),
  "a fan of copies": () => model(initializer("w", "int8", HIGHEST_RANK, BYTE), repeat(node("Identity", ["w"]), 6000)),
  "a cycle of copies": () =>
    model(
      initializer("w", "int8", [], BYTE),
      node("Identity", ["a"], "b"),
      node("Identity", ["b"], "a"),
      dequantize("w", "a"),
    ),
  "a scale that is its own output": () =>
    model(initializer("w", "int8", [], BYTE), node("DequantizeLinear", ["w", "s"], "s")),
  "consumers with a scale each": () =>
    model(
      initializer("w", "int8", HIGHEST_RANK, BYTE),
      times(2000, (i) => join(scalar(`_${id(i)}`), dequantize("w", `_${id(i)}`))),
    ),
  "consumers that repeat one long scale": () =>
    model(
      initializer("w", "int8", [1, 10_000], Buffer.alloc(10_000)),
      initializer("s", "float32", [10_000], ones(10_000)),
      dequantize("w", "s"),
      times(1000, (i) => join(scalar(`_${id(i)}`), dequantize("w", `_${id(i)}`))),
    ),
  "weights that share one scale in pieces": () =>
    model(
      field(5, tensor("_", "float32", []), repeat(field(4), 25_000), field(4, ONE)),
      times(1000, (i) => join(initializer(id(i), "int8", [], BYTE), dequantize(id(i), "_"))),
    ),
  "a dense shape without data": () =>
    model(initializer("w", "float32", [2 ** 29]), initializer("s", "string", [2 ** 27])),
  "an empty tensor with vast axes": () =>
    model(initializer("w", "float32", [2 ** 52, 2 ** 52, 0]), initializer("v", "int64", [0, 2 ** 52])),
  "vast sparse tensors": () => model(times(1000, (i) => sparseInitializer(id(i), "float32", [2 ** 26, 2 ** 26], ONE))),
  "vast sparse tensors that are dequantized": () =>
    model(
      scalar("_"),
      times(500, (i) => join(sparseInitializer(id(i), "int8", [2 ** 14, 2 ** 14], BYTE), dequantize(id(i), "_"))),
    ),
  // These three are as large as the limits on visiting zeros allow.
  "a vast sparse tensor with a scale for each column": () =>
    model(
      initializer("s", "float32", [2], ones(2)),
      sparseInitializer("w", "int8", [2 ** 25, 2], BYTE),
      dequantize("w", "s"),
    ),
  "many sparse tensors with a scale for each column": () =>
    model(
      initializer("_", "float32", [2], ones(2)),
      times(1000, (i) => join(sparseInitializer(id(i), "int8", [2 ** 16, 2], BYTE), dequantize(id(i), "_"))),
    ),
  "vast sparse scales that must agree": () =>
    model(
      sparseInitializer("w", "int8", [1, 2 ** 26], BYTE),
      times(20, (i) => join(sparseInitializer(`_${i}`, "float32", [2 ** 26], ONE), dequantize("w", `_${i}`))),
    ),
  "a vast sparse complex tensor": () => sparse("w", "complex64", [2 ** 27], ones(2)),
  "a length that claims an exabyte": () => join(int(1, 10), tag(7, 2), varint(2n ** 60n)),
};

/** Does what the viewer would, and returns the processor time of the slowest call in seconds. */
async function survey(bytes) {
  let slowest = 0;
  async function timed(action) {
    const start = process.cpuUsage();
    const result = await attempt(action);
    slowest = Math.max(slowest, process.cpuUsage(start).user / 1e6);
    return result;
  }
  const opened = await timed(() => openModel(bytes));
  if (!opened) return slowest;
  for (const info of opened.tensors.slice(0, 2)) {
    await timed(() => opened.stats(info, { bins: 64 }));
    await timed(() => opened.overview(info, { rows: 64, columns: 64 }));
  }
  (await timed(() => opened.validate({ values: true }))).forEach(checkVerdict);
  (await timed(() => compareModels(opened, opened))).unmeasured.forEach(checkVerdict);
  return slowest;
}

export const CASES = Object.fromEntries(
  Object.entries(HOSTILE).map(([name, make]) => [name, () => survey.bind(null, make())]),
);
