// Dequantizing with a caller's parameters: at once, and through a cursor.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Tensor } from "onnx-tensors";
import { sameValues, throwsCode } from "../support/assertions.mjs";
import { Random } from "../support/random.mjs";
import { linear } from "../support/weights.mjs";

test("toFloat32 and a cursor dequantize per tensor, axis and block", () => {
  const random = new Random("given");
  for (let round = 0; round < 300; round++) {
    const shape = random.list(random.int(1, 3), () => random.pick([1, 2, 5, 16, 33]));
    const dtype = random.pick(["int8", "uint8", "int16", "uint16", "int32", "int4", "uint4", "int2", "float4e2m1"]);
    const axis = random.int(-shape.length, shape.length - 1);
    const layout = random.pick([{}, { axis }, { axis, blockSize: random.int(1, 20) }]);
    const { stored, real, scale, zeroPoint } = linear(random, dtype, shape, layout);
    const [codes, parameters] = [Tensor.from(stored, shape, { dtype }), { ...layout, scale, zeroPoint }];
    const what = JSON.stringify({ dtype, shape, layout });
    sameValues(codes.toFloat32(parameters), real, what);
    const [decoder, start, run] = [codes.decoder(parameters), random.int(0, real.length - 1), new Float32Array(41)];
    decoder.index = start;
    assert.equal(decoder.get(), real[start], what);
    const count = decoder.read(run);
    sameValues(run.subarray(0, count), real.subarray(start, start + 41), what);
    sameValues([...decoder], real.subarray(start + count), what);
  }
});

test("a scaled int32 is rounded to float32 before it is multiplied", () => {
  assert.equal(
    Tensor.from(Int32Array.of(2 ** 24 + 1), [1])
      .decoder({ scale: 3 })
      .get(),
    3 * 2 ** 24,
  );
});

test("the zero point is subtracted exactly, before any rounding", () => {
  const codes = Tensor.from(Int32Array.of(2 ** 30 + 3, -(2 ** 31)), [2]);
  sameValues(codes.toFloat32({ scale: 1, zeroPoint: 2 ** 30 + 1 }), [2, -3 * 2 ** 30]);
});

test("a negative scale keeps the sign of zero", () => {
  sameValues(Tensor.from(Uint8Array.of(7), [1]).toFloat32({ scale: -0.5, zeroPoint: 7 }), [-0]);
});

test("a longer out is filled only as far as needed", () => {
  const out = Float32Array.of(9, 9, 9, 9);
  const filled = Tensor.from(Int8Array.of(1, 2), [2]).toFloat32({ out: out.subarray(1) });
  assert.deepEqual(
    [[...filled], [...out]],
    [
      [1, 2],
      [9, 1, 2, 9],
    ],
  );
});

test("get stays, read moves, and the end gives nothing", () => {
  const decoder = Tensor.from(Int8Array.of(1, 2, 3), [3]).decoder();
  const out = new Float32Array(2);
  assert.deepEqual([decoder.get(), decoder.get(), decoder.index, decoder.size], [1, 1, 0, 3]);
  assert.deepEqual([decoder.read(out), decoder.read(out), decoder.read(out), decoder.index], [2, 1, 0, 3]);
  throwsCode(() => decoder.get(), "INVALID_ARGUMENT", /index/);
});

test("reset goes back to the start, over other bytes if given, and leaves the tensor alone", () => {
  const codes = Tensor.from(Uint8Array.of(1, 2), [2]);
  const decoder = codes.decoder({ scale: 2 });
  const iterator = decoder[Symbol.iterator]();
  assert.equal(iterator.next().value, 2);
  decoder.reset(Uint8Array.of(5, 6));
  assert.deepEqual([...iterator], [10, 12]);
  decoder.reset();
  assert.deepEqual(
    [[...decoder], [...codes.values()]],
    [
      [10, 12],
      [1, 2],
    ],
  );
  throwsCode(() => decoder.reset(new Uint8Array(3)), "SIZE_MISMATCH", { expected: 2, found: 3 });
});

test("iterating follows a cursor that is moved, across batches", () => {
  const decoder = Tensor.from(
    Int32Array.from({ length: 10_000 }, (_, i) => i),
    [10_000],
  ).decoder();
  const seen = [];
  for (const value of decoder) {
    seen.push(value);
    decoder.index = Math.min(decoder.size, decoder.index + 2999);
  }
  assert.deepEqual(seen, [0, 3000, 6000, 9000]);
});

test("a cursor reads a tensor whose values no array could hold", () => {
  const bytes = new Uint8Array(2 ** 28);
  bytes[bytes.length - 1] = 0xc0;
  const codes = Tensor.fromBytes(bytes, "uint2", [2 ** 30]);
  throwsCode(() => codes.toFloat32(), "TOO_LARGE");
  const decoder = codes.decoder({ scale: 2 });
  decoder.index = decoder.size - 2;
  assert.deepEqual([...decoder], [0, 6]);
});
