// The fixed costs: of a tiny tensor, and of each of very many tensors or nodes.
import { onnx } from "onnx-proto";
import { compareModels, openModel, parseTensor } from "onnx-tensors";
import { modelFile, node, randomBytes, randomWeights, rawTensor } from "./files.js";
import { ensure, ensureSameBits, race, type Row } from "./timing.js";

/** So that the milliseconds of a round are the nanoseconds of one call, divided by ten. */
const CALLS = 100_000;

async function oneTensor(rounds: number): Promise<Row> {
  const values = randomWeights(16);
  const file = onnx.TensorProto.encode(rawTensor("bias", "float32", [4, 4], values)).finish();
  const repeated = (read: () => Float32Array) => (): Float32Array => {
    for (let i = 1; i < CALLS; i++) read();
    return read();
  };
  const contenders = {
    ours: repeated(() => parseTensor(file).toFloat32()),
    peer: repeated(() => new Float32Array(onnx.TensorProto.decode(file).rawData.slice().buffer)),
  };
  const name = "100,000 times parsing and reading a 16-element tensor, against onnx-proto";
  return { name, times: await race(contenders, rounds, (who, result) => ensureSameBits(result, values, who)) };
}

/** `run` must give back the count that it was made for. */
async function growth(name: string, make: (count: number) => () => Promise<number>, rounds: number): Promise<Row> {
  const counts: Record<string, number> = { ours: 100_000, peer: 10_000 };
  const contenders = { ours: make(100_000), peer: make(10_000) };
  return {
    name,
    times: await race(contenders, rounds, (who, count) => ensure(count === counts[who], `${name}: ${count}`)),
  };
}

function manyTensors(count: number): () => Promise<number> {
  const values = randomWeights(16);
  const file = modelFile(
    Array.from({ length: count }, (_, i) => rawTensor(`layer.${i}.bias`, "float32", [16], values)),
  );
  return async () => {
    const model = await openModel(file);
    let right = 0;
    for (const { name } of model.tensors) right += Number((await model.readFloat32(name))[15] === values[15]);
    return right;
  };
}

/** Layers of five nodes, dynamically quantized. */
function manyNodes(count: number): () => Promise<number> {
  const layers = Array.from({ length: count / 5 }, (_, i) => i);
  const tensors = layers.flatMap((i) => [
    rawTensor(`w${i}`, "int8", [4, 4], randomBytes(16)),
    rawTensor(`s${i}`, "float32", [], Float32Array.of(0.5)),
  ]);
  const nodes = layers.flatMap((i) => [
    node("DynamicQuantizeLinear", [`x${i}`], {}, "", [`q${i}`, `qs${i}`, `qz${i}`]),
    node("MatMulInteger", [`q${i}`, `w${i}`, `qz${i}`], {}, "", [`m${i}`]),
    node("Cast", [`m${i}`], { to: 1 }, "", [`c${i}`]),
    node("Mul", [`qs${i}`, `s${i}`], {}, "", [`b${i}`]),
    node("Mul", [`c${i}`, `b${i}`], {}, "", [`x${i + 1}`]),
  ]);
  const file = modelFile(tensors, nodes);
  return async () => 5 * (await openModel(file)).tensors.filter((info) => info.quantization).length;
}

/** Compares `count` weights of one shape with their noisy copies, which come in reverse and may have no names. */
async function pairing(count: number, side: number, isNamed: boolean): Promise<() => Promise<number>> {
  const [size, name] = [
    side * side,
    (i: number, other: string): string => (isNamed ? `layer.${i}.weight` : `${other}${i}`),
  ];
  const values = randomWeights(count * size);
  const noisy = values.map((value, i) => value + (values[values.length - 1 - i] ?? 0) / 10);
  const tensors = (from: Float32Array, prefix: string): onnx.ITensorProto[] =>
    Array.from({ length: count }, (_, i) =>
      rawTensor(name(i, prefix), "float32", [side, side], from.slice(i * size, (i + 1) * size)),
    );
  const models = [
    await openModel(modelFile(tensors(values, "t"))),
    await openModel(modelFile(tensors(noisy, "v").reverse())),
  ] as const;
  return async () => (await compareModels(...models)).pairs.filter(({ sqnrDb }) => sqnrDb > 15).length / count;
}

/** For each row, the weights, their side and whether they have names: of ours, and of the other. */
const PAIRINGS: Record<string, Parameters<typeof pairing>[]> = {
  "Comparing 100 weights of 512 × 512 without names, against with them": [
    [100, 512, false],
    [100, 512, true],
  ],
  "Comparing 10,000 weights of 32 × 32 without names, against with them": [
    [10_000, 32, false],
    [10_000, 32, true],
  ],
  "Comparing 10,000 weights of 32 × 32 without names, against 1,000": [
    [10_000, 32, false],
    [1000, 32, false],
  ],
};

export async function small(only: RegExp, rounds: number): Promise<Row[]> {
  const rows = only.test("16-element") ? [await oneTensor(rounds)] : [];
  const growing = {
    "Opening and reading 100,000 small tensors, against 10,000": manyTensors,
    "Opening and finding the quantization in 100,000 nodes, against 10,000": manyNodes,
  };
  for (const [name, make] of Object.entries(growing))
    if (only.test(name)) rows.push(await growth(name, make, Math.min(rounds, 5)));
  for (const [name, [mine, theirs]] of Object.entries(PAIRINGS)) {
    if (!only.test(name) || !mine || !theirs) continue;
    const contenders = { ours: await pairing(...mine), peer: await pairing(...theirs) };
    const check = (_: string, share: unknown): void => ensure(share === 1, `${name}: ${String(share)} were paired`);
    rows.push({ name, times: await race(contenders, Math.min(rounds, 5), check) });
  }
  return rows;
}
