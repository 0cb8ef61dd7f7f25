// Odd but valid ways to write a message.
import assert from "node:assert/strict";
import { test } from "node:test";
import { openModel, parseSparseTensor, parseTensor } from "onnx-tensors";
import { sameValues } from "../support/assertions.mjs";
import { attribute, entry, floats, graph, model, node, sparse, tensor } from "../support/onnx.mjs";
import { contains, field, float, group, int, join, tag, varints } from "../support/protobuf.mjs";
import { recordingSource } from "../support/sources.mjs";

const pair = (dtype, ...fields) => tensor("t", dtype, [2], undefined, fields);
const RAW = field(9, 1, 2);

const CASES = {
  "data before its dtype and dims": [join(RAW, int(2, 2), int(1, 2)), [1, 2]],
  "packed dims": [join(field(1, 1, 2), int(2, 2), RAW), [1, 2]],
  "integers one by one": [pair("int16", int(5, -7), int(5, 300)), [-7, 300]],
  "floats one by one": [pair("float32", float(4, 1.5), float(4, -2)), [1.5, -2]],
  "doubles one by one": [pair("float64", ...[0.1, 3].map((x) => [tag(10, 1), Float64Array.of(x)])), [0.1, 3]],
  "packed, empty and single runs mixed": [pair("int64", field(7, 5), field(7), field(12, "x"), int(7, -6)), [5n, -6n]],
  "a second raw_data, which wins": [pair("uint8", field(9, 9, 9, 9), RAW), [1, 2]],
  "a second dtype, which wins": [pair("float32", RAW, int(2, 3)), [1, 2]],
  "padded tags, lengths and values": [pair("uint8", 0xaa, 0, 0x84, 0x80, 0, 0x81, 0x80, 0, 2), [1, 2]],
  "a negative int32 in five bytes": [pair("int32", field(5, varints([2 ** 32 - 3, 4]))), [-3, 4]],
  "integers too wide for uint8": [pair("uint8", field(5, varints([300, -1]))), [44, 255]],
  "an integer too wide for int8": [pair("int8", field(5, varints([200, 1]))), [-56, 1]],
  "a bool that is neither 0 nor 1": [pair("bool", field(9, 7, 0)), [1, 0]],
  "stray bits after the last element": [pair("uint2", field(9, 0xf9)), [1, 2]],
  "unknown fields of each wire type": [
    pair("uint8", int(99, 1), float(98, 1), tag(97, 1), new Uint8Array(8), field(2 ** 29 - 1, "x"), RAW),
    [1, 2],
  ],
  "nested groups that hold known field numbers": [
    pair("uint8", RAW, group(50, group(51, int(2, 1)), field(9))),
    [1, 2],
  ],
  "a known field with another wire type": [pair("uint8", RAW, int(9, 5), float(2, 1)), [1, 2]],
  "an unknown data_location": [pair("uint8", RAW, int(14, 2)), [1, 2]],
  "external keys without data_location": [pair("uint8", RAW, entry(13, "location", "w.bin")), [1, 2]],
  "an empty field of another dtype": [pair("uint8", field(4), RAW), [1, 2]],
  "no dims, which is a scalar": [tensor("t", "int8", [], [-3]), [-3]],
  "a zero beside a huge dim": [tensor("t", "float32", [0, 2 ** 40]), []],
};

for (const [name, [bytes, values]] of Object.entries(CASES)) {
  test(`a tensor may have ${name}`, async () => {
    sameValues(parseTensor(bytes).values(), values);
    sameValues(parseTensor(parseTensor(bytes).encode()).values(), values, "after encoding");
    const opened = await openModel(recordingSource(model({ tensors: [bytes] })));
    sameValues((await opened.read(0)).values(), values, "in a model");
  });
}

test("a name that is not UTF-8 is read leniently", () => {
  assert.equal(parseTensor(tensor(Uint8Array.of(0x61, 0xff), "uint8", [], [1])).name, "a\ufffd");
});

test("a message field that is written twice is merged", async () => {
  const halves = [field(5, tensor("", "uint8", [2])), field(5, RAW), int(20, 4)];
  const second = graph({ nodes: [node("Constant", [], ["c"], { value: halves })] });
  const opened = await openModel(model({ tensors: [floats("a", [], [1])] }, field(7, second)));
  assert.deepEqual(
    opened.tensors.map(({ name }) => name),
    ["a", "c"],
  );
  sameValues((await opened.read("c")).values(), [1, 2]);
  const split = join(sparse(tensor("", "uint8", [2]), tensor("", "int64", [2], [0, 2]), [3]), field(1, RAW));
  sameValues(parseSparseTensor(split).toDense().values(), [1, 0, 2]);
});

test("an attribute may precede its node's op_type and output", async () => {
  const constant = join(field(5, attribute.ints([4, 5]), field(1, "value_ints")), field(4, "Constant"), field(2, "c"));
  sameValues((await (await openModel(model({ nodes: [constant] }))).read("c")).values(), [4n, 5n]);
});

test("encoding writes back the doc string, metadata and unknown fields", async () => {
  const kept = [field(12, "about"), entry(16, "key", "value"), int(99, 7), group(50, int(1, 1))];
  const bytes = pair("uint8", int(5, 1), kept, int(5, 2));
  const fromModel = await (await openModel(recordingSource(model({ tensors: [bytes] })))).read(0);
  for (const read of [parseTensor(bytes), fromModel]) for (const part of kept) assert.ok(contains(read.encode(), part));
});

test("parsing borrows raw data, and values() gives a copy", () => {
  const bytes = pair("uint8", RAW);
  const read = parseTensor(bytes);
  assert.equal(read.bytes.buffer, bytes.buffer);
  read.values().fill(9);
  sameValues(read.values(), [1, 2]);
});
