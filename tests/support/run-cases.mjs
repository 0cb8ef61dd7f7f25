// What every runtime must give for the models of tests/fixtures/make_runs.py. It imports nothing, so a page can run it.

const fromBase64 = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));

export async function tensorsOf(model) {
  const entries = [];
  for (const info of model.tensors) entries.push([info.name, await model.read(info)]);
  return Object.fromEntries(entries);
}

export async function openRuns({ openModel }, recorded) {
  const open = (text) => openModel(fromBase64(text));
  const models = {};
  for (const [name, text] of Object.entries(recorded.models)) models[name] = await open(text);
  const samples = await Promise.all(recorded.samples.map(async (text) => tensorsOf(await open(text))));
  return { open, models, samples };
}

/** The names of those that differ from Python's, or that only one side has. */
export async function disagreements(run, expected, tolerance) {
  const names = new Set([...run.tensors, ...expected.tensors].map(({ name }) => name));
  for (const { name, dtype, shape } of run.tensors) {
    const other = expected.tensors.find((info) => info.name === name);
    if (other?.dtype !== dtype || other.shape.join() !== shape.join()) continue;
    const [found, wanted] = [await run.readFloat32(name), await expected.readFloat32(name)];
    const scale = wanted.reduce((most, value) => (value > -1e30 ? Math.max(most, Math.abs(value)) : most), 0);
    if (found.every((value, i) => value === wanted[i] || Math.abs(value - wanted[i]) <= tolerance * scale))
      names.delete(name);
  }
  return [...names];
}

/** The code and the node of a run's first finding. */
export async function firstFinding(run) {
  const [first] = await run.validate({ values: true });
  return first ? `${first.code} ${run.tensor(first.tensor).producer.node}` : null;
}

export const EXPECTED_FINDINGS = {
  disagreements: { sound: [], int4: [] },
  begins: {
    sound: null,
    float16: null,
    int8: null,
    nan: "NON_FINITE /h.1/act",
    outlier: "FLOAT16_OVERFLOW /h.2/ln/Pow",
    outlier16: "NON_FINITE /h.2/ln/Pow",
  },
  culprits: {
    swapped: "/h.1/act",
    badScale: "/h.1/down/MatMul",
    badCodes: "/h.1/query/MatMul",
    nan: "/h.1/act",
    outlier16: "/h.2/ln/Pow",
    fused: null,
    float16: null,
    int8: null,
    int4: null,
  },
};

export async function findings(lib, runtime, recorded) {
  const { open, models, samples } = await openRuns(lib, recorded);
  const found = { disagreements: {}, begins: {}, culprits: {} };
  const runOf = (name) => lib.runModel(models[name], samples[0], { runtime });
  for (const [name, text] of Object.entries(recorded.activations))
    found.disagreements[name] = await disagreements(await runOf(name), await open(text), 1e-5);
  for (const name of Object.keys(EXPECTED_FINDINGS.begins)) found.begins[name] = await firstFinding(await runOf(name));
  for (const name of Object.keys(EXPECTED_FINDINGS.culprits)) {
    const reference = name === "outlier16" ? models.outlier : models.sound;
    const { culprit } = await lib.compareRuns(reference, models[name], samples, { runtime, activations: true });
    found.culprits[name] = culprit && culprit.node;
  }
  return found;
}
