// Runs one of the models of written.test.mjs, in Node or in a page.

/** `read` gives the bytes of a file. */
export async function outputsOf(ort, { index, files, feeds }, provider, read) {
  ort.env.wasm.numThreads = 1;
  const load = async (path) => ({ path, data: await read(`${index}/${path}`) });
  const [main, ...externalData] = await Promise.all(files.map(load));
  const options = { externalData, executionProviders: [provider], logSeverityLevel: 3 };
  const session = await ort.InferenceSession.create(main.data, options);
  const inputs = feeds.map(({ name, dtype, shape, values }) => [name, new ort.Tensor(dtype, values, shape)]);
  const outputs = Object.entries(await session.run(Object.fromEntries(inputs)));
  await session.release();
  return Object.fromEntries(outputs.map(([name, { dims, data }]) => [name, { dims, values: Array.from(data) }]));
}
