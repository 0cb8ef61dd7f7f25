import assert from "node:assert/strict";
import { test } from "node:test";
import zlib from "node:zlib";
import { openModel, Tensor } from "onnx-tensors";
import { collect, rejectsCode, sameValues } from "../support/assertions.mjs";
import { fixture, fromBase64 } from "../support/fixtures.mjs";
import { model } from "../support/onnx.mjs";
import { join } from "../support/protobuf.mjs";
import { Random } from "../support/random.mjs";
import { recordingSource } from "../support/sources.mjs";
import { npy, zipOf } from "../support/zip.mjs";

const SAVED = fixture("numpy");
const open = (name) => openModel(recordingSource(fromBase64(SAVED[name])));
const COUNTING = Array.from({ length: 24 }, (_, i) => i);

test("every numeric dtype is read in either order and either endianness", async () => {
  const opened = await open("numeric");
  assert.deepEqual([opened.metadata.format, opened.tensors.length], ["npz", 39]);
  for (const { name, dtype, shape, role } of opened.tensors) {
    assert.equal(role, /float|complex/.test(dtype) ? "weight" : "constant", name);
    assert.deepEqual([dtype, shape], [name.split(" ")[0], [2, 1, 3, 4]]);
    const expected = dtype.startsWith("complex") ? COUNTING.flatMap((real) => [real, 0]) : COUNTING;
    sameValues(Array.from((await opened.read(name)).values(), Number), expected, name);
  }
  sameValues(await opened.readFloat32("float64 both", { slice: [1, 0, null, 2] }), [14, 18, 22]);
});

for (const kind of ["stored", "compressed"]) {
  test(`a ${kind} archive has strings, bools and odd shapes, and what is none of those is a problem`, async () => {
    const opened = await open(kind);
    const valuesOf = async (name) => [...(await opened.read(name)).values()];
    for (const name of ["words", "words big-endian", "words both"])
      assert.deepEqual(await valuesOf(name), ["a", "", "naïve", "😀", "x\0y", "b "]);
    assert.deepEqual(await valuesOf("bytes"), ["ab", "", "xyz"]);
    for (const [name, positions] of Object.entries({ words: [0n, 2n, 3n, 4n, 5n], bytes: [0n, 2n] }))
      assert.deepEqual([...(await opened.read(name)).toSparse().linearIndices()], positions, name);
    assert.deepEqual(
      await valuesOf("bool"),
      COUNTING.map((i) => Number(i % 3 === 0)),
    );
    assert.deepEqual([opened.tensor("scalar").shape, await valuesOf("scalar")], [[], [1.5]]);
    assert.deepEqual([opened.tensor("empty").shape, await valuesOf("empty")], [[0, 4], []]);
    assert.equal(opened.tensor("many axes").shape.length, 64);
    await rejectsCode(opened.read("pickled"), "UNSUPPORTED", /pickled/);
    await rejectsCode(opened.read("structured"), "UNSUPPORTED", /structured/);
    await rejectsCode(opened.read("dates"), "UNSUPPORTED", /<M8\[s\]/);
  });
}

test("all versions of .npy, ZIP64 and an empty archive open", async () => {
  for (const file of SAVED.versions) {
    const opened = await openModel(fromBase64(file));
    assert.equal(opened.metadata.format, "npy");
    sameValues(await opened.readFloat32(0), COUNTING);
  }
  sameValues(await (await open("zip64")).readFloat32("second"), COUNTING);
  assert.deepEqual((await open("nothing")).tensors, []);
});

test("a header may be spelled as other writers do, but must be whole", async () => {
  const withHeader = (text) => openModel(npy(text, Int16Array.of(1, 2)));
  const opened = await withHeader('{"shape":(2L,1L),"fortran_order":True,"descr":"<i2"}');
  assert.deepEqual(
    [opened.tensor(0).shape, [...(await opened.readFloat32(0))]],
    [
      [2, 1],
      [1, 2],
    ],
  );
  for (const shape of ["(-2,)", "(2,,)", "(2", "2"])
    await rejectsCode(withHeader(`{'descr': '<i2', 'fortran_order': False, 'shape': ${shape}}`), "MALFORMED");
  await rejectsCode(withHeader("{'descr': '<i2', 'shape': (2,)}"), "MALFORMED");
  await rejectsCode(withHeader(" ".repeat(10_001)), "TOO_LARGE");
  const short = await withHeader("{'descr': '<i2', 'fortran_order': False, 'shape': (3,)}");
  assert.equal(short.tensor(0).problem.code, "TRUNCATED");
});

const LARGE = new Random("numpy").floats(1 << 20);
const LARGE_NPY = npy("{'descr': '<f4', 'fortran_order': False, 'shape': (1024, 1024)}", LARGE);

test("opening reads only headers, and a stored member is read by ranges", async () => {
  const deflated = zlib.deflateRawSync(LARGE_NPY, { level: 1 });
  const source = recordingSource(
    zipOf([
      { name: "compressed.npy", bytes: LARGE_NPY, deflated },
      { name: "notes.txt", bytes: Buffer.from("not an array") },
      { name: "stored.npy", bytes: LARGE_NPY },
    ]),
  );
  const opened = await openModel(source);
  assert.deepEqual(
    opened.tensors.map(({ name }) => name),
    ["compressed", "stored"],
  );
  sameValues(await opened.readFloat32("stored", { slice: [500] }), LARGE.subarray(500 << 10, 501 << 10));
  assert.ok(source.fetched < 100_000, `${source.fetched} bytes`);
  sameValues(await opened.readFloat32("compressed"), LARGE);
});

test("compressed data that is damaged, or not of its stated size, gives no values", async () => {
  const flipped = zlib.deflateRawSync(LARGE_NPY, { level: 0 });
  const sound = Uint8Array.from(flipped);
  flipped[100_000] ^= 1;
  const longer = zlib.deflateRawSync(join(LARGE_NPY, new Uint8Array(1 << 20)), { level: 0 });
  const read = async (deflated) => (await openModel(zipOf([{ name: "a.npy", bytes: LARGE_NPY, deflated }]))).stats("a");
  assert.equal((await read(sound)).count, LARGE.length);
  for (const deflated of [flipped, longer, sound.subarray(0, -1000), new Uint8Array(5000).fill(255), new Uint8Array(9)])
    await rejectsCode(read(deflated), "MALFORMED", /damaged/);
});

test("an array that would inflate past the limit is refused before it is read", async () => {
  const header = npy("{'descr': '|u1', 'fortran_order': False, 'shape': (3000000000,)}", new Uint8Array(3 << 20));
  const file = zipOf([
    { name: "a.npy", bytes: header, deflated: zlib.deflateRawSync(header, { level: 0 }), size: 3.1e9 },
  ]);
  assert.equal((await openModel(file)).tensor("a").problem.code, "TOO_LARGE");
});

test("an archive that is cut off, or is PyTorch's, is named", async () => {
  await rejectsCode(openModel(fromBase64(SAVED.stored).subarray(0, -30)), "TRUNCATED", /lacks its end/);
  for (const pickle of ["plain", "mentions mean.npy"])
    await rejectsCode(
      openModel(zipOf([{ name: "archive/data.pkl", bytes: Buffer.from(pickle) }])),
      "WRONG_FORMAT",
      /PyTorch/,
    );
});

test("all that is exported reads back equal", async () => {
  const tensors = Object.keys(fixture("dtypes")).map((dtype) => {
    const data = COUNTING.slice(0, dtype.startsWith("complex") ? 12 : 6).map((i) => i % 2);
    return Tensor.from(data, [2, 3], { name: `${dtype} é/x`, dtype });
  });
  tensors.push(Tensor.from(["", "😀 b"], [2], { name: "words", dtype: "string" }));
  const original = await openModel(model({ tensors: tensors.map((tensor) => tensor.encode()) }));
  const archive = await openModel(join(await collect(original.toNpz())));
  assert.equal(archive.tensors.length, tensors.length);
  for (const tensor of tensors) {
    for (const found of [await archive.read(tensor.name), await (await openModel(tensor.toNpy())).read(0)]) {
      assert.deepEqual(found.shape, tensor.shape);
      assert.deepEqual([...found.values()], [...tensor.values()], tensor.name);
    }
  }
});
