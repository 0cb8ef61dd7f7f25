import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { compareModels, openModel, parseTensor } from "onnx-tensors";
import { rejectsCode, sameValues, throwsCode } from "../support/assertions.mjs";
import { DTYPES } from "../support/dtypes.mjs";
import { fixture, fromBase64 } from "../support/fixtures.mjs";
import { floats, graph, model } from "../support/onnx.mjs";
import { field, join } from "../support/protobuf.mjs";
import { Random } from "../support/random.mjs";
import { framed, INDEX, safetensors, SAFETENSORS_DTYPES, SAFETENSORS_SEEDS, sharded } from "../support/safetensors.mjs";
import { sendBytes, startServer } from "../support/server.mjs";
import { fileAt, recordingSource, temporaryFolder } from "../support/sources.mjs";

const vector = (name, ...values) => [name, "F32", [values.length], Float32Array.from(values)];
const span = (start, end, shape = [(end - start) / 4], dtype = "F32") => ({ dtype, shape, data_offsets: [start, end] });
const names = ({ tensors }) => tensors.map(({ name }) => name);
const serve = (t, files) =>
  startServer(t, (request, response) => {
    const bytes = files[request.url.slice(1)];
    return bytes ? sendBytes(request, response, bytes) : response.writeHead(404).end();
  });

test("every dtype of the format is read", async () => {
  const [recorded, random] = [fixture("dtypes"), new Random("safetensors")];
  for (const [dtype, name] of Object.entries(SAFETENSORS_DTYPES)) {
    const { bits, Values } = DTYPES[dtype];
    const bytes = dtype === "bool" ? random.ints(Uint8Array, 8, 0, 1) : random.bytes(bits);
    const opened = await openModel(safetensors([["x", name, [2, 4], bytes]]));
    const { dtype: found, shape, byteLength, problem } = opened.tensor("x");
    assert.deepEqual([found, shape, byteLength, problem], [dtype, [2, 4], bits, null]);
    const tensor = await opened.read("x");
    sameValues(tensor.bytes, bytes, dtype);
    if (Values.BYTES_PER_ELEMENT * 8 === bits) sameValues(tensor.values(), new Values(bytes.buffer), dtype);
    else if (bits <= 8) {
      const first = fromBase64(recorded[dtype].codes, Float32Array)[bytes[0] & (2 ** bits - 1)];
      sameValues([tensor.values()[0]], [first], dtype);
    }
  }
});

test("tensors are listed in the order of their data, whatever their names", async () => {
  const order = ["z", "10", "2", "__proto__", 'a"\\:{é😀', ""];
  const opened = await openModel(
    safetensors(
      order.map((name, i) => vector(name, i, 1)),
      { format: "pt", about: '{"a": 1}' },
    ),
  );
  assert.deepEqual(names(opened), order);
  for (const [i, name] of order.entries()) sameValues(await opened.readFloat32(name), [i, 1]);
  const { format, properties, operators } = opened.metadata;
  assert.deepEqual([format, operators, opened.inputs, opened.tensors[0].scope], ["safetensors", [], [], []]);
  assert.deepEqual(properties, [
    { key: "format", value: "pt" },
    { key: "about", value: '{"a": 1}' },
  ]);
});

test("padding, null metadata, scalars, empty tensors and an empty file are fine", async () => {
  const header = JSON.stringify({ __metadata__: null, s: span(0, 4, []), e: span(0, 0, [3, 0]), f: span(4, 4) });
  const opened = await openModel(framed(` ${header}   `, Float32Array.of(2.5)));
  assert.deepEqual(names(opened), ["e", "s", "f"]);
  sameValues(await opened.readFloat32("s"), [2.5]);
  assert.deepEqual(await opened.validate({ values: true }), []);
  assert.deepEqual((await openModel(safetensors([]))).tensors, []);
});

test("one file and shards open from every kind of source", async (t) => {
  const lists = [[vector("z.weight", 1, 2), vector("m.weight", 3, 4)], [vector("a.weight", 5, NaN)]];
  const files = { ...sharded(...lists), "one.safetensors": safetensors(lists.flat()) };
  const [folder, { url }] = [temporaryFolder(t, files), await serve(t, files)];
  const picked = Object.entries(files).map(([name, bytes]) => fileAt(`folder/${name}`, bytes));
  for (const name of ["one.safetensors", INDEX]) {
    for (const [source, externalData] of [
      [path.join(folder, name)],
      [url + name],
      [files[name], files],
      [picked.find((file) => file.name === name), picked],
      [recordingSource(files[name]), (location) => recordingSource(files[location])],
    ]) {
      const opened = await openModel(source, { externalData });
      assert.deepEqual(names(opened), ["z.weight", "m.weight", "a.weight"]);
      sameValues(await opened.readFloat32("m.weight"), [3, 4]);
      const [{ code, tensor, index }, ...rest] = await opened.validate({ values: true });
      assert.deepEqual([code, tensor, index, rest], ["NON_FINITE", "a.weight", 1, []]);
      await opened.close();
    }
  }
  const opened = await openModel(files[INDEX], { externalData: files });
  assert.equal(opened.tensor("a.weight").external.location, "model-00002-of-00002.safetensors");
  assert.equal((await opened.sideFiles()).length, 2);
  assert.deepEqual(opened.metadata.properties, [
    { key: "total_size", value: "24" },
    { key: "format", value: "pt" },
  ]);
});

test("opening reads the header alone, and an ONNX file's start only once", async () => {
  const data = new Float32Array(1 << 20);
  const checkpoint = recordingSource(safetensors([["w", "F32", [data.length], data]]));
  const onnx = recordingSource(model({ tensors: [floats("w", [data.length], data)] }));
  for (const source of [checkpoint, onnx]) await openModel(source);
  assert.deepEqual([checkpoint.reads.length, onnx.reads.length], [1, 1]);
  assert.ok(checkpoint.fetched <= 16384);
});

test("an ONNX model that starts like a checkpoint is still ONNX", async () => {
  // The producer's name completes a length of 1,810 bytes and a brace.
  const start = field(2, "\0\0\0\0\0\0{");
  for (const size of [1, 1000]) {
    const opened = await openModel(
      join(start, field(7, graph({ tensors: [floats("w", [size], Array(size).fill(1))] }))),
    );
    assert.deepEqual([opened.metadata.format, names(opened)], ["onnx", ["w"]]);
  }
});

test("parseTensor names a checkpoint", () => {
  throwsCode(() => parseTensor(safetensors([vector("w", 1)])), "WRONG_FORMAT", /safetensors.*openModel/);
});

const eight = new Uint8Array(8);
const entry = JSON.stringify(span(0, 8));
const BROKEN_FILES = [
  ["a cut header", "TRUNCATED", framed({ a: span(0, 8) }).subarray(0, 30), { found: 30 }],
  ["cut data", "TRUNCATED", framed({ a: span(0, 12) }, eight), /Get the whole file/],
  ["bytes after the data", "MALFORMED", framed({ a: span(0, 4) }, eight), /goes on/],
  ["an overlap", "MALFORMED", framed({ a: span(0, 8), b: span(4, 8) }, eight), { tensor: "b", message: /overlaps/ }],
  ["a gap", "MALFORMED", framed({ a: span(4, 8) }, eight), { tensor: "a", message: /gap/ }],
  ...[[8, 0], [-8, 0], [0.5, 8], [0, 2 ** 53], [0], [0, 4, 8], ["0", "8"], null].map((offsets) => [
    `the offsets ${JSON.stringify(offsets)}`,
    "MALFORMED",
    framed({ a: { ...span(0, 8), data_offsets: offsets } }, eight),
    { tensor: "a" },
  ]),
  ["a name twice", "MALFORMED", framed(`{"a":${entry},"\\u0061":${entry}}`, eight), /twice/],
  ["a dtype twice", "MALFORMED", framed(`{"a":{"dtype":"I32",${entry.slice(1)}}`, eight), /twice/],
  ["broken JSON", "MALFORMED", framed('{"a":'), /JSON/],
  ["a header that is not UTF-8", "MALFORMED", framed(join('{"', 0xff, '":1}')), /JSON/],
  ["deep nesting", "MALFORMED", framed(`{"a":${"[".repeat(1e5)}${"]".repeat(1e5)}}`), /limit of 100/],
  ["too many values", "TOO_LARGE", framed(`{"a":[${"0,".repeat(2 ** 22)}0]}`), /4194304 values/],
  ["too long a header", "TOO_LARGE", join(BigUint64Array.of(100_000_001n), "{}"), /100000000/],
];

for (const [name, code, bytes, facts] of BROKEN_FILES) {
  test(`a file with ${name} is refused`, () => rejectsCode(openModel(new Blob([bytes])), code, facts));
}

test("a broken tensor leaves the others readable", async () => {
  for (const [broken, code, facts] of [
    [span(0, 8, [3]), "SIZE_MISMATCH", { expected: 12, found: 8 }],
    [span(0, 8, [2], "F128"), "UNSUPPORTED", /F128/],
    [span(0, 8, [2], null), "INVALID_DTYPE"],
    ...[[-2], [0.5, 4], [2 ** 53, 0], [2 ** 40, 2 ** 40], "2"].map((shape) => [span(0, 8, shape), "INVALID_SHAPE"]),
    [span(0, 8, Array(255).fill(1)), "TOO_LARGE"],
  ]) {
    const opened = await openModel(framed({ a: broken, b: span(8, 12) }, eight, Float32Array.of(7)));
    assert.equal(opened.tensor("a").problem.code, code);
    await rejectsCode(opened.read("a"), code, facts);
    sameValues(await opened.readFloat32("b"), [7]);
  }
});

test("an unusable shard is named", async () => {
  const files = sharded([vector("a", 1)], [vector("b", 2)]);
  const location = Object.keys(files)[2];
  for (const [bytes, message] of [
    [undefined, /missing/],
    [files[location].subarray(0, -1), /whole file/],
    [join("version https://git-lfs.github.com/spec/v1\n"), /Git LFS/],
    [join("PK", 3, 4, new Uint8Array(40)), /PyTorch/],
    [new Uint8Array(40), /not a safetensors/],
  ]) {
    const externalData = { ...files, [location]: bytes };
    await rejectsCode(openModel(files[INDEX], { externalData }), "EXTERNAL_DATA", { location, message });
  }
  await rejectsCode(openModel(join('{"weight_map":{"a":"../x"}}')), "EXTERNAL_DATA", /out of the folder/);
  await rejectsCode(openModel(join('{"weight_map":[]}')), "WRONG_FORMAT", /weight_map/);
});

test("the index decides between shards, and what it names must be there", async () => {
  const externalData = { x: safetensors([vector("a", 1), vector("b", 2)]), y: safetensors([vector("a", 3)]) };
  const opened = await openModel(join('{"weight_map":{"c":"x","a":"y"}}'), { externalData });
  assert.deepEqual(names(opened), ["b", "a", "c"]);
  sameValues(await opened.readFloat32("a"), [3]);
  await rejectsCode(opened.read("c"), "EXTERNAL_DATA", { location: "x" });
});

/** Each tensor as its name, dtype and role, where "codes" is an unresolved weight. */
const LAYOUTS = {
  GPTQ: "l.qweight I32 codes, l.qzeros I32 zeroPoint, l.scales F16 scale, l.g_idx I32 constant, l.bias F16 weight",
  "bitsandbytes in 4 bits":
    "l.weight BF16 codes, l.weight.absmax U8 scale, l.weight.quant_map F32 scale, l.weight.nested_absmax F32 scale, " +
    "l.weight.quant_state.bitsandbytes__nf4 U8 constant",
  "bitsandbytes in 8 bits": "l.weight I8 codes, l.SCB F32 scale, l.weight_format U8 constant",
  "compressed-tensors":
    "l.weight_packed I32 codes, l.weight_scale F8_E4M3 scale, l.weight_zero_point I8 zeroPoint, " +
    "l.weight_shape I64 constant, l.weight_global_scale F32 scale, l.input_scale F32 scale",
  MLX: "l.weight U32 codes, l.scales F16 scale, l.biases F16 zeroPoint",
  MXFP4: "e.up_blocks U8 codes, e.up_scales U8 scale, e.up_bias BF16 weight",
  float8:
    "a.weight F8_E4M3 codes, a.weight_scale_inv F32 scale, b.weight F8_E5M2 codes, b.scale_weight F32 scale, " +
    "e.up F8_E4M3 codes, e.up_scale F32 scale, cast.weight F8_E4M3 weight",
  "no quantizer":
    "norm.scale F32 weight, layer_scale F32 weight, position_ids I64 constant, rope.inv_freq F32 constant, " +
    "attn.mask BOOL constant, bn.running_var F32 weight, rel_pos.biases F32 weight, input_layernorm.weight F16 weight",
};

for (const [tool, layout] of Object.entries(LAYOUTS)) {
  test(`roles and codes: ${tool}`, async () => {
    const rows = layout.split(", ").map((row) => row.split(" "));
    const bytesOf = (dtype) => new Uint8Array(Number(/\d+/.exec(dtype) ?? 8) / 4);
    const files = sharded(...rows.map(([name, dtype]) => [[name, dtype, [2], bytesOf(dtype)]]));
    const opened = await openModel(files[INDEX], { externalData: files });
    assert.deepEqual(
      opened.tensors.map(({ name, role, unresolved }) => [name, role, unresolved !== null]),
      rows.map(([name, , role]) => [name, role.replace("codes", "weight"), role === "codes"]),
    );
  });
}

test("a checkpoint is compared with an export, except for its codes", async () => {
  const checkpoint = safetensors([vector("a.weight", 3, 4), ["b.weight", "I8", [2], Int8Array.of(3, 4)]]);
  const exported = model({ tensors: [floats("a.weight", [2], [3, 4.5]), floats("b.weight", [2], [3, 4])] });
  const { pairs, unmeasured } = await compareModels(await openModel(exported), await openModel(checkpoint));
  assert.deepEqual(
    [pairs.map((pair) => pair.maxAbsError), unmeasured.map((pair) => pair.candidate.name)],
    [[0.5], ["b.weight"]],
  );
});

test("a damaged file gives values or an error of the package's own", async () => {
  const random = new Random("damaged safetensors");
  for (let round = 0; round < 1000; round++) {
    const bytes = random.pick(SAFETENSORS_SEEDS).slice();
    bytes[random.int(0, bytes.length - 1)] = random.pick([...join('019-"\\[]{},:'), 0, 0xff]);
    const problems = await openModel(bytes).then(
      (opened) => opened.validate({ values: true }),
      (error) => [error],
    );
    for (const { code, message } of problems) assert.match(code ?? "", /^(?!INTERNAL)[A-Z_\d]+$/, message);
  }
});

test("a narrow matrix is codes beside anything like a scale, and float8 also in a lone shard", async () => {
  const matrix = (name, dtype) => [name, dtype, [2, 2], new Uint8Array(4)];
  const isCodes = async (...tensors) => (await openModel(safetensors(tensors))).tensor(0).unresolved !== null;
  assert.ok(await isCodes(matrix("l.w", "I8"), vector("l.qscale_weight", 1)));
  assert.ok(await isCodes(matrix("l._weight_qdata", "U8"), vector("l._weight_scale", 1)));
  assert.ok(await isCodes(matrix("l.weight", "F8_E4M3")));
  assert.ok(!(await isCodes(matrix("l.table", "U8"), vector("other.scale", 1))));
  const files = sharded([matrix("l.weight", "F8_E4M3")]);
  assert.equal((await openModel(files[INDEX], { externalData: files })).tensor(0).unresolved, null);
});

test("an index opens with a byte order mark, and with long metadata before its map", async () => {
  const externalData = { x: safetensors([vector("a", 1)]) };
  const index = { metadata: { notes: "n".repeat(100_000) }, weight_map: { a: "x" } };
  const opened = await openModel(Buffer.from(`\ufeff${JSON.stringify(index, null, 2)}`), { externalData });
  sameValues(await opened.readFloat32("a"), [1]);
});
