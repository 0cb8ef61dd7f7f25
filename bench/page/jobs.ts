// Whole jobs on the Kokoro model. NumPy runs between the rounds, and gives the expected figures.
import { onnx } from "onnx-proto";
import { type Comparison, compareModels, openModel, type Stats } from "onnx-tensors";
import { ensure, race, type Row } from "./timing.js";

async function pickedFiles(): Promise<File[]> {
  const input = document.querySelector("input") as HTMLInputElement;
  if (!input.files?.length) await new Promise((resolve) => input.addEventListener("change", resolve));
  return [...(input.files ?? [])];
}

/** Figures by tensor name. The request's few milliseconds are a negligible part of NumPy's time. */
async function numpy(job: string): Promise<Record<string, number>> {
  return (await fetch(`/numpy/${job}`)).json() as Promise<Record<string, number>>;
}

function ensureClose(
  found: Record<string, number>,
  expected: Record<string, number>,
  tolerance: number,
  what: string,
): void {
  ensure(Object.keys(expected).length > 100, `${what} has too few figures`);
  for (const [name, value] of Object.entries(expected)) {
    ensure(
      Math.abs((found[name] ?? NaN) - value) <= tolerance * Math.abs(value) + 1e-9,
      `${what} of ${name} is ${found[name]}, not ${value}`,
    );
  }
}

export async function jobs(only: RegExp, rounds: number): Promise<Row[]> {
  const [float, quantized] = (await pickedFiles()) as [File, File];
  const [reference, candidate] = [
    await openModel(await float.arrayBuffer()),
    await openModel(await quantized.arrayBuffer()),
  ];
  const initializers = reference.tensors.filter((info) => info.origin === "initializer" && info.scope.length === 0);

  const opening = {
    ours: async () =>
      (await openModel(float)).tensors.filter((info) => info.origin === "initializer" && info.scope.length === 0)
        .length,
    peer: async () => onnx.ModelProto.decode(new Uint8Array(await float.arrayBuffer())).graph?.initializer?.length,
  };
  const statistics = async (): Promise<unknown> => {
    const all: [string, Stats["std"]][] = [];
    for (const info of initializers) all.push([info.name, (await reference.stats(info)).std]);
    return Object.fromEntries(all);
  };
  const byAxis = (axis: number) => async (): Promise<unknown> => {
    const all: [string, number][] = [];
    for (const info of initializers.filter(({ shape }) => shape.length > 1))
      all.push([info.name, (await reference.statsByAxis(info, axis)).std[0]]);
    return Object.fromEntries(all);
  };
  const sqnrs = ({ pairs }: Comparison): unknown =>
    Object.fromEntries(pairs.map((pair) => [pair.candidate.name, pair.sqnrDb]));
  const againstNumpy = async (job: string, ours: () => Promise<unknown>): Promise<Row["times"]> => {
    const expected = await numpy(job);
    return race({ ours, peer: () => numpy(job) }, rounds, (_, result) =>
      ensureClose(result as Record<string, number>, expected, 1e-3, job),
    );
  };
  const measures: Record<string, () => Promise<Row["times"]>> = {
    "Opening from a File, against onnx-proto": () =>
      race(opening, rounds, (who, count) => ensure(count === initializers.length, `${who} lists ${count}`), true),
    "Statistics of every initializer, against NumPy": () => againstNumpy("stats", statistics),
    "`statsByAxis` of each on axis 0, against NumPy": () => againstNumpy("axis0", byAxis(0)),
    "`statsByAxis` of each on axis 1, against NumPy": () => againstNumpy("axis1", byAxis(1)),
    "`compareModels` with the quantized model, against NumPy": () =>
      againstNumpy("compare", () => compareModels(reference, candidate).then(sqnrs)),
  };
  const rows: Row[] = [];
  for (const [name, measure] of Object.entries(measures))
    if (only.test(name)) rows.push({ name, times: await measure() });
  return rows;
}
