// Files that cannot be parsed at all.
import assert from "node:assert/strict";
import { test } from "node:test";
import { openModel, parseSparseTensor, parseTensor } from "onnx-tensors";
import { rejectsCode, throwsCode } from "../support/assertions.mjs";
import { attribute, floats, graph, model, MODEL_HEAD, node, sparseFloats, tensor } from "../support/onnx.mjs";
import { field, int, join, tag, varint } from "../support/protobuf.mjs";
import { Random } from "../support/random.mjs";

const GOOD = floats("w", [2], [1, 2]);

const MISTAKEN = [
  ["a Git LFS pointer", "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 90387606\n", /git lfs pull/],
  ["protobuf text", 'ir_version: 8\ngraph {\n  name: "g"\n}\n', /text format/],
  ["protobuf text after a comment", '# made by hand\ngraph {\n  name: "g"\n}\n', /text format/],
  ["ONNX text", '<\n   ir_version: 10,\n   opset_import: ["" : 21]\n>\ng (float[2] x) => (float[2] y) {}', /ONNX text/],
  ["ONNX text without a header", "g (float[2] x) => (float[2] y) {\n  y = Relu (x)\n}", /ONNX text/],
  ["ONNX in JSON", '{\n  "ir_version": "10",\n  "graph": {}\n}', /ONNX model in JSON/],
  ["a configuration", '\ufeff\n{"hidden_size": 384}', /JSON file/],
  ["a list in JSON", "[1, 2]", /JSON file/],
  ["a README", "# MiniLM\n\nA small model.\n", /text file/],
  ["a PNG picture", [0x89, "PNG\r\n", 0x1a, "\n", new Uint8Array(40)], /PNG picture/],
  ["a JPEG picture", [0xff, 0xd8, 0xff, 0xe0, 0, 0x10, "JFIF", new Uint8Array(40)], /JPEG picture/],
  ["a WebP picture", ["RIFF", 40, 0, 0, 0, "WEBP", new Uint8Array(36)], /WebP picture/],
  ["an empty file", [], /empty/],
  ["an HTML page", "\n  <!DOCTYPE html><html><body>Not here</body></html>", /HTML/],
  ["a ZIP archive", ["PK", 3, 4, new Uint8Array(40)], /ZIP/],
  ["a TensorFlow Lite model", [0x1c, 0, 0, 0, "TFL3", new Uint8Array(40)], /TensorFlow Lite/],
  ["an ORT-format model", [0x14, 0, 0, 0, "ORTM", new Uint8Array(40)], /\.ort/],
];

for (const [name, parts, message] of MISTAKEN) {
  test(`${name} is named as such`, async () => {
    await rejectsCode(openModel(join(parts)), "WRONG_FORMAT", message);
    await rejectsCode(openModel(new Blob([join(parts)])), "WRONG_FORMAT", message);
  });
}

test("a valid model that looks like another format opens", async () => {
  const bytes = join(int(1, 8), field(2, "ORTM"), field(7, graph({})));
  assert.equal((await openModel(bytes)).metadata.producer, "ORTM");
});

const BAD_ENDINGS = [
  ["TRUNCATED", "a cut tag", [0x80]],
  ["TRUNCATED", "a cut varint", [tag(99, 0), 0x80]],
  ["TRUNCATED", "a cut fixed value", [tag(99, 5), 1, 2]],
  ["TRUNCATED", "a length past the end", [tag(99, 2), 9, 1]],
  ["TRUNCATED", "a forged length of 2^62", [tag(9, 2), varint(2n ** 62n), 1]],
  ["TRUNCATED", "a group that never ends", [tag(99, 3), int(1, 1)]],
  ["MALFORMED", "field number 0", [0, 0]],
  ["MALFORMED", "wire type 6", [tag(99, 6), 0]],
  ["MALFORMED", "wire type 7", [tag(99, 7), 0]],
  ["MALFORMED", "a stray group end", [tag(99, 4)]],
  ["MALFORMED", "a mismatched group end", [tag(99, 3), tag(98, 4)]],
  ["MALFORMED", "a varint of 11 bytes", [tag(99, 0), Array(10).fill(0x80), 0]],
];

for (const [code, name, ending] of BAD_ENDINGS) {
  test(`${name} is ${code}, with the offset of the fault`, async () => {
    const readers = [
      [GOOD, parseTensor],
      [sparseFloats("s", [4], [1], [1]), parseSparseTensor],
      [model({ tensors: [GOOD] }), openModel],
    ];
    for (const [start, read] of readers) {
      const bytes = join(start, ending);
      await assert.rejects(
        async () => read(bytes),
        (error) => {
          assert.equal(error.code, code, error.message);
          assert.ok(error.byteOffset >= start.length && error.byteOffset <= bytes.length, error.message);
          return error.message.includes(`byte ${error.byteOffset}`);
        },
      );
    }
  });
}

test("a packed run that ends inside a value is MALFORMED", () => {
  throwsCode(() => parseTensor(tensor("t", "float32", [1], undefined, field(4, 1, 2, 3))), "MALFORMED");
  throwsCode(() => parseTensor(tensor("t", "int32", [1], undefined, field(5, 1, 0x80))), "MALFORMED");
});

test("a field that overruns its message is MALFORMED", async () => {
  await rejectsCode(
    openModel(model({ tensors: [join(tag(9, 2), 50, 1), GOOD] }, field(6, "x".repeat(99)))),
    "MALFORMED",
  );
});

test("a model without a graph is MALFORMED", async () => {
  await rejectsCode(openModel(MODEL_HEAD), "MALFORMED", /graph/);
});

test("a side file that is opened as a model is not called damaged", async () => {
  const random = new Random("side file");
  let named = 0;
  for (let i = 0; i < 200; i++) {
    const weights = random.floats(300);
    const message = await openModel(weights.buffer).then(
      (opened) => opened.tensors[0].problem.message,
      (error) => error.message,
    );
    named += /may be a side file/.test(message) && !/damaged/.test(message);
  }
  // Now and then, random bytes do start like a model.
  assert.ok(named >= 196, `${named} of 200`);
  await rejectsCode(openModel(new Uint8Array(64)), "MALFORMED", /side file/);
});

test("subgraphs may nest 20 deep, but not 200", async () => {
  const nested = (depth) =>
    depth
      ? { nodes: [node("If", ["c"], ["y"], { then_branch: attribute.graph(nested(depth - 1)) })] }
      : { tensors: [GOOD] };
  assert.equal((await openModel(model(nested(20)))).tensor("w").scope.length, 20);
  await rejectsCode(openModel(model(nested(200))), "MALFORMED", /nest|deep/);
});

test("a model that is cut anywhere inside its graph is TRUNCATED", async () => {
  const bytes = model({ tensors: [GOOD], nodes: [node("Relu", ["w"], ["y"])] });
  for (let length = MODEL_HEAD.length + 1; length < bytes.length; length++)
    await rejectsCode(openModel(bytes.subarray(0, length)), "TRUNCATED");
});
