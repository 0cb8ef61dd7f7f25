import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import path from "node:path";
import { test } from "node:test";
import { openModel } from "onnx-tensors";
import { rewrite } from "onnx-tensors/write";
import { rejectsCode, sameValues } from "../support/assertions.mjs";
import { fixture, fromBase64 } from "../support/fixtures.mjs";
import { BLOCK_TYPES, blocksOf, gguf, u32, u64 } from "../support/gguf.mjs";
import { join } from "../support/protobuf.mjs";
import { Random } from "../support/random.mjs";
import { sendBytes, startServer } from "../support/server.mjs";
import { recordingSource, temporaryFolder } from "../support/sources.mjs";

const vector = (name, ...values) => [name, "F32", [values.length], Float32Array.from(values)];
const propertiesOf = ({ metadata }) => Object.fromEntries(metadata.properties.map(({ key, value }) => [key, value]));
const problemsOf = ({ tensors }) => tensors.map(({ problem }) => problem?.code ?? null);

for (const [type, { elements, bytes, blocks, sha256 }] of Object.entries(BLOCK_TYPES)) {
  test(`${type} has the values that ggml gives it, whole and in parts`, async () => {
    const [rows, columns] = [blocks / 4, 4 * elements];
    const model = await openModel(recordingSource(gguf([["w", type, [rows, columns], blocksOf(type)]])));
    const { dtype, shape, logicalShape, quantization, role } = model.tensor("w");
    assert.deepEqual([dtype, shape, logicalShape, role], ["uint8", [rows, 4 * bytes], [rows, columns], "weight"]);
    assert.deepEqual([quantization.scheme, quantization.blockSize], [type.toLowerCase(), elements]);
    const values = await model.readFloat32("w");
    const canonical = values.map((value) => (Number.isNaN(value) ? 1e30 : value + 0));
    assert.equal(createHash("sha256").update(canonical).digest("hex"), sha256);

    const random = new Random(type);
    for (let round = 0; round < 8; round++) {
      const [row, start, step] = [random.int(0, rows - 1), random.int(0, columns - 1), random.pick([1, 3])];
      const expected = values.subarray(row * columns + start, (row + 1) * columns).filter((_, i) => i % step === 0);
      sameValues(await model.readFloat32("w", { slice: [row, [start, null, step]] }), expected);
    }
    const column = values.filter((_, i) => i % columns === 37);
    sameValues(await model.gather("w", [37], { axis: 1 }), column);
    sameValues((await model.read("w")).bytes, blocksOf(type));
  });
}

test("a file of the gguf package has its properties and plain tensors", async () => {
  const model = await openModel(fromBase64(fixture("gguf").written));
  assert.equal(model.metadata.format, "gguf");
  assert.deepEqual(propertiesOf(model), {
    "general.architecture": "llama",
    ...{ u8: "255", u16: "65535", u32: "4294967295", u64: "18446744073709551615" },
    ...{ i8: "-128", i16: "-2", i32: "-2147483648", i64: "-9223372036854775808" },
    ...{ bool: "true", f32: "0.00001", f64: "0.1", text: "naïve", heads: "[3, 0, 9]" },
    ...{ tags: String.raw`["a \"b\"", "c\u000a"]`, scores: "(300 numbers)", tokens: "(300 strings)" },
  });
  assert.equal(model.tensors.length, 7);
  for (const info of model.tensors) {
    assert.deepEqual([info.dtype, info.shape, info.quantization], [info.name, [2, 3], null]);
    sameValues(await model.readFloat32(info), [-3, -2, -1, 0, 1, 2]);
  }
});

test("version 2 and any alignment are read, and other versions and byte orders are named", async () => {
  const tensors = [vector("a", 1), vector("b", 2, 3)];
  for (const file of [
    gguf(tensors, {}, 2),
    ...[1, 24, 4096].map((size) => gguf(tensors, { "general.alignment": size })),
  ])
    sameValues(await (await openModel(file)).readFloat32("b"), [2, 3]);
  await rejectsCode(openModel(gguf(tensors, { "general.alignment": 0 })), "MALFORMED", /alignment/);
  await rejectsCode(openModel(gguf(tensors, {}, 1)), "UNSUPPORTED", /version 1/);
  await rejectsCode(openModel(gguf(tensors, {}, 3 << 24)), "UNSUPPORTED", /big-endian/);
});

test("a vocabulary takes few reads, a long text none, and a row only its blocks", async () => {
  const properties = { tokens: Array.from({ length: 50_000 }, (_, i) => `token ${i}`), json: "x".repeat(20 << 20) };
  const source = recordingSource(gguf([["w", "Q4_K", [4096, 1024], blocksOf("Q4_K", 4096 * 4)]], properties));
  const model = await openModel(source);
  assert.deepEqual(propertiesOf(model), { tokens: "(50000 strings)", json: `(${20 << 20} bytes)` });
  assert.ok(source.reads.length <= 4 && source.fetched < 2e6, `${source.fetched} bytes in ${source.reads.length}`);
  source.reads.length = 0;
  await model.gather("w", [4000, 1000]);
  assert.equal(source.fetched, 2 * 4 * 144);
});

test("a record is read wherever a window ends in it", async () => {
  for (let length = 16_280; length < 16_360; length += 3) {
    const model = await openModel(gguf([vector("w", 7)], { pad: "x".repeat(length), tags: ["a", "b"] }));
    assert.equal(propertiesOf(model).tags, '["a", "b"]');
    sameValues(await model.readFloat32("w"), [7]);
  }
  const template = "x".repeat(1 << 20);
  assert.equal(propertiesOf(await openModel(gguf([], { template }))).template, template);
});

test("an unknown type, a fork's block size, a wrong shape or missing data breaks only its tensor", async () => {
  const file = gguf([
    ["fork", 139, [256], new Uint8Array(100)],
    ["larger", "Q4_0", [32], new Uint8Array(64)],
    ["smaller", "Q8_0", [32], new Uint8Array(32)],
    ["ragged", "Q4_0", [32, 16], new Uint8Array(288)],
    vector("sound", 5),
    vector("cut", ...new Array(16).fill(1)),
  ]);
  const model = await openModel(file.subarray(0, -1));
  assert.deepEqual(problemsOf(model), [
    "UNSUPPORTED",
    "SIZE_MISMATCH",
    "SIZE_MISMATCH",
    "INVALID_SHAPE",
    null,
    "TRUNCATED",
  ]);
  sameValues(await model.readFloat32("sound"), [5]);
  await rejectsCode(model.readFloat32("fork"), "UNSUPPORTED", /ggml type 139/);
});

test("a header that is cut off or has absurd counts is refused", async () => {
  const file = gguf([vector("w", 1)], { name: "x", tokens: new Array(257).fill("") });
  for (let end = 4; end < file.length - 64; end += 7) await rejectsCode(openModel(file.subarray(0, end)), "TRUNCATED");
  for (const at of [8, 16, 24])
    await rejectsCode(openModel(join(file.subarray(0, at), u64(2n ** 63n), file.subarray(at + 8))), "TOO_LARGE");
  const withArray = (type) => openModel(gguf([], { key: join(u32(9), u32(type), u64(2n ** 64n - 1n)) }));
  await rejectsCode(withArray(12), "TRUNCATED");
  await rejectsCode(withArray(8), "TRUNCATED");
  await rejectsCode(withArray(9), "UNSUPPORTED", /array of arrays/);
  await rejectsCode(withArray(13), "MALFORMED");
  await rejectsCode(openModel(gguf([], { key: new Array(5).fill("x".repeat(1 << 20)) })), "TOO_LARGE");
});

test("validation finds the first value of a block whose scale is NaN", async () => {
  const blocks = new Uint8Array(3 * 34);
  blocks.set([0x00, 0x7e], 2 * 34);
  const model = await openModel(gguf([["w", "Q8_0", [3, 32], blocks]]));
  const [{ code, message }] = await model.validate({ values: true });
  assert.equal(code, "NON_FINITE");
  assert.match(message, /32 NaN.* index 64/);
});

test("a weight is multiplied by the scale beside it", async () => {
  // Scales of 1, and codes that stand for 1.
  const ones = join(0x38, 0x38, 0x38, 0x38, new Uint8Array(32).fill(0x22));
  const model = await openModel(
    gguf([
      ["experts.weight", "NVFP4", [2, 1, 64], join(ones, ones)],
      vector("experts.scale", 3, 5),
      ["fc.weight", "F8", [1, 2], Uint8Array.of(0x38, 0x40)],
      vector("fc.scale", 0.25),
      ["router.weight", "F32", [1, 2], Float32Array.of(1, 1)],
      vector("router.scale", 7, 9),
      ["misfit.weight", "NVFP4", [1, 64], ones],
      vector("misfit.scale", 1, 2),
    ]),
  );
  sameValues(await model.readFloat32("experts.weight", { slice: [null, 0, 63] }), [3, 5]);
  sameValues(await model.readFloat32("fc.weight"), [0.25, 0.5]);
  sameValues(await model.readFloat32("router.weight"), [1, 1]);
  assert.deepEqual([model.tensor("fc.scale").role, model.tensor("router.scale").role], ["scale", "weight"]);
  await rejectsCode(model.readFloat32("misfit.weight"), "INVALID_QUANTIZATION");
});

const partName = (number) => `a b+c-0000${number}-of-00003.gguf`;
const part = (index, ...tensors) => gguf(tensors, { "split.no": index, "split.count": 3, "split.tensors.count": 2 });
const PARTS = {
  [partName(1)]: part(0),
  [partName(2)]: part(1, vector("a", 1)),
  [partName(3)]: part(2, vector("b", 2)),
};

test("the first part of a split model opens all of it, as a path, a URL or a File", async (t) => {
  const { url } = await startServer(t, (request, response) =>
    sendBytes(request, response, PARTS[decodeURIComponent(request.url.split("?")[0].slice(1))]),
  );
  for (const opening of [
    () => openModel(path.join(temporaryFolder(t, PARTS), partName(1))),
    () => openModel(`${url}${partName(1)}?download=true`),
    () => openModel(new File([PARTS[partName(1)]], partName(1)), { externalData: PARTS }),
  ]) {
    const model = await opening();
    assert.deepEqual(
      model.tensors.map(({ external }) => external.location),
      [partName(2), partName(3)],
    );
    sameValues(await model.readFloat32("b"), [2]);
    await model.close();
  }
  assert.equal((await openModel(PARTS[partName(2)])).tensors.length, 1);
});

test("a part that is missing, misplaced or cannot be named is an error that says so", async () => {
  const withThird = (third) =>
    openModel(new File([PARTS[partName(1)]], partName(1)), { externalData: { ...PARTS, [partName(3)]: third } });
  await rejectsCode(withThird(undefined), "EXTERNAL_DATA", { location: partName(3), message: /missing/ });
  await rejectsCode(withThird(PARTS[partName(2)]), "EXTERNAL_DATA", /not part 3/);
  await rejectsCode(withThird(new Uint8Array(9)), "EXTERNAL_DATA", /not a GGUF file/);
  await rejectsCode(openModel(PARTS[partName(1)]), "EXTERNAL_DATA", /must end in "-00001-of-00003.gguf"/);
});

test("rewrite refuses it by name", async () => {
  await rejectsCode(rewrite(await openModel(gguf([vector("w", 1)]))), "UNSUPPORTED", /gguf/i);
});

test("a file of properties alone opens, and one with nothing in it is refused as empty", async () => {
  assert.deepEqual((await openModel(gguf([], { "general.name": "vocabulary" }))).tensors, []);
  await rejectsCode(openModel(gguf([])), "WRONG_FORMAT", /empty/);
});
