// Decodes each case with the package, with its scalar build, and with the peers.
import { onnx } from "onnx-proto";
import { openModel } from "onnx-tensors";
import * as scalar from "onnx-tensors-scalar";
import * as ort from "onnxruntime-web/wasm";
import { type Case, HEADLINE, SIZE } from "./cases.js";
import { CLIFFS } from "./cliffs.js";
import { type Contenders, ensureSameBits, race, type Row } from "./timing.js";

const weightBytes = (file: Uint8Array): Uint8Array =>
  onnx.ModelProto.decode(file).graph?.initializer?.[0]?.rawData ?? new Uint8Array();

/** A copy in which the weight starts at an odd address, as most do in real files. */
function unaligned(file: Uint8Array): Uint8Array {
  const shift = (weightBytes(file).byteOffset - file.byteOffset + 1) % 2;
  const copy = new Uint8Array(file.length + shift).subarray(shift);
  copy.set(file);
  return copy;
}

/** Without optimization, so that each run does the work again. Undefined for a type that it lacks. */
async function ortSession(file: Uint8Array | null): Promise<ort.InferenceSession | undefined> {
  ort.env.wasm.numThreads = 1;
  ort.env.wasm.wasmPaths = new URL("/ort/", location.href).href;
  const options = { graphOptimizationLevel: "disabled", logSeverityLevel: 4 } as const;
  const isLacking = (error: unknown): undefined => {
    if (!/Can't create a session/.test(String(error))) throw error;
    return undefined;
  };
  return file ? ort.InferenceSession.create(file, options).catch(isLacking) : undefined;
}

async function measure(
  name: string,
  { loop, slice, size = SIZE, ...given }: Case,
  isHeadline: boolean,
  rounds: number,
): Promise<Row> {
  const file = given.bytes ? given.file : unaligned(given.file);
  const [bytes, expected, out] = [given.bytes ?? weightBytes(file), new Float32Array(size), new Float32Array(size)];
  // Often enough for the engine's best compiler to have taken the loop over.
  for (let i = 0; i < 8; i++) {
    loop(bytes, expected);
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
  const model = await openModel(file);
  const into = (target: Float32Array, source: Uint8Array): Float32Array => (loop(source, target), target);
  const check = (contender: string, result: unknown): void => {
    ensureSameBits(result, expected, `${name}, ${contender}`);
    // Or the next contender could pass on what this one wrote.
    out.fill(NaN);
  };
  const reused = (): Promise<Float32Array> => model.readFloat32("w", { slice, out });
  if (!isHeadline) {
    return {
      name,
      times: await race({ reused, loop: () => into(out, bytes) }, rounds, check),
      facts: { copies: Number(given.copies ?? false) },
    };
  }
  const [scalarModel, session] = [
    await scalar.openModel(file),
    await ortSession(given.ort === undefined ? file : given.ort),
  ];
  const reusing: Contenders = {
    floor: () => (out.set(expected), out),
    reused,
    scalar: () => scalarModel.readFloat32("w", { out }),
    proto: () => into(out, weightBytes(file)),
  };
  const allocating: Contenders = {
    newFloor: () => expected.slice(),
    new: () => model.readFloat32("w"),
    newProto: () => into(new Float32Array(size), weightBytes(file)),
    ort: session && (async () => (await session.run({})).y?.data),
  };
  const times = { ...(await race(reusing, rounds, check)), ...(await race(allocating, rounds, check, true)) };
  await session?.release();
  return { name, times };
}

async function measureAll(
  cases: Record<string, () => Case>,
  isHeadline: boolean,
  only: RegExp,
  rounds: number,
): Promise<Row[]> {
  const rows: Row[] = [];
  for (const [name, make] of Object.entries(cases))
    if (only.test(name)) rows.push(await measure(name, make(), isHeadline, rounds));
  return rows;
}

export async function decoding(only: RegExp, rounds: number): Promise<Row[]> {
  scalar.useWasmModule(await WebAssembly.compileStreaming(fetch("/scalar/onnx_tensors.wasm")));
  return measureAll(HEADLINE, true, only, rounds);
}

export function cliffs(only: RegExp, rounds: number): Promise<Row[]> {
  return measureAll(CLIFFS, false, only, rounds);
}
