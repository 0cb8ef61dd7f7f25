// Work on tensors in memory, beside tight JavaScript loops.
import { type SparseTensor, Tensor } from "onnx-tensors";
import { SIDE, signedOf, SIZE } from "./cases.js";
import { filled, random, randomBytes } from "./files.js";
import { ensureSameBits, race, type Row } from "./timing.js";

async function image(rounds: number): Promise<Row> {
  const [width, height] = [1920, 1080];
  const [pixels, rgba] = [width * height, new Uint8ClampedArray(randomBytes(4 * width * height))];
  const loop = (): Uint8Array => {
    const planes = new Uint8Array(4 * pixels);
    for (let i = 0; i < pixels; i++) {
      planes[i] = rgba[4 * i];
      planes[pixels + i] = rgba[4 * i + 1];
      planes[2 * pixels + i] = rgba[4 * i + 2];
      planes[3 * pixels + i] = rgba[4 * i + 3];
    }
    return planes;
  };
  const [name, expected] = ["1920 × 1080 RGBA, channels-last to contiguous", loop()];
  const reused = (): Uint8Array => Tensor.from(rgba, [1, 4, height, width], { memoryFormat: "channelsLast" }).bytes;
  return {
    name,
    times: await race({ reused, loop }, rounds, (who, result) => ensureSameBits(result, expected, `${name}, ${who}`)),
  };
}

async function sparse(rounds: number): Promise<Row[]> {
  const dense = filled(new Float32Array(SIZE), () => (random() < 0.01 ? 1 + random() : 0));
  const tensor = Tensor.fromBytes(dense, "float32", [SIDE, SIDE]);
  const gather = (): [Float32Array, Int32Array] => {
    const [words, found] = [new Int32Array(dense.buffer), [] as number[]];
    for (let i = 0; i < SIZE; i++) if (words[i] !== 0) found.push(i);
    const [values, indices] = [new Float32Array(found.length), new Int32Array(2 * found.length)];
    for (let i = 0; i < found.length; i++) values[i] = dense[(indices[2 * i] = found[i])];
    return [values, indices];
  };
  const [[values, indices], packed] = [gather(), tensor.toSparse()];
  const scatter = (): Float32Array => {
    const out = new Float32Array(SIZE);
    for (let i = 0; i < values.length; i++) out[indices[2 * i]] = values[i];
    return out;
  };
  const partsOf = (made: SparseTensor): Uint8Array[] => [made.values.bytes, made.indices.bytes];
  const toSparse = await race({ reused: () => partsOf(tensor.toSparse()), loop: gather }, rounds, (who, result) => {
    [values, indices].forEach((part, i) => ensureSameBits((result as unknown[])[i], part, `toSparse, ${who}`));
  });
  const toDense = await race(
    { reused: () => packed.toDense().bytes, loop: scatter },
    rounds,
    (who, result) => ensureSameBits(result, dense, `toDense, ${who}`),
    true,
  );
  return [
    { name: "`toSparse` at 1% of 4096 × 4096", times: toSparse },
    { name: "`toDense` at 1% of 4096 × 4096", times: toDense, facts: { copies: 1 } },
  ];
}

async function decoder(rounds: number): Promise<Row> {
  const [codes, out, scale] = [signedOf(randomBytes(SIZE)), new Float32Array(SIZE), 0.25];
  const [tensor, expected] = [
    Tensor.fromBytes(codes, "int8", [SIDE, SIDE]),
    Float32Array.from(codes, (code) => code * scale),
  ];
  const contenders = {
    reused: () => (tensor.decoder({ scale }).read(out), out),
    loop: () => tensor.toFloat32({ scale, out }),
  };
  const times = await race(contenders, rounds, (who, result) => {
    ensureSameBits(result, expected, `decoder, ${who}`);
    out.fill(NaN);
  });
  return { name: "`Decoder.read`, against `toFloat32` instead of a loop", times, facts: { copies: 1 } };
}

export async function tensors(_: RegExp, rounds: number): Promise<Row[]> {
  return [await image(rounds), ...(await sparse(rounds)), await decoder(rounds)];
}
