// What every host must be able to do. Each program passes in the exports of all entries, as that host loads them.
import { MODEL } from "./model.js";

/** All entries must know the same classes. */
async function rewritten({ openModel, rewrite, Tensor, TensorError }, model) {
  const thirds = Tensor.from(new Float32Array(400).fill(1 / 3), [400]);
  const [file] = (await rewrite(model, { weights: "float16", replace: { dense: thirds } })).files;
  const { value } = await file.stream().getReader().read();
  const refusal = await rewrite(model, { replace: { scale: thirds } }).catch((error) => error);
  return [
    (await (await openModel(value)).readFloat32("dense_fp16"))[0],
    refusal instanceof TensorError && refusal.code,
  ];
}

export async function check(api) {
  const { openModel, parseTensor, Tensor, TensorError } = api;
  const half = Tensor.from([1.5, -2], [2], { dtype: "float16", name: "naïve" });
  const tensor = parseTensor(half.encode());
  const model = await openModel(Uint8Array.from(MODEL));
  const refusal = await openModel(Uint8Array.from(MODEL.slice(0, 40))).catch((error) => error);
  return {
    name: tensor.name,
    decoded: [...tensor.toFloat32()],
    dequantized: [...(await model.readFloat32("weight"))],
    mean: (await model.stats("weight")).mean,
    words: [(await model.read("words")).values(), Tensor.from(["é"], [1]).values()].flat(),
    refusal: refusal instanceof TensorError && refusal.code,
    rewritten: await rewritten(api, model),
    feed: await api.makeFeeds(model).then(({ x }) => x instanceof Tensor && [...x.shape]),
  };
}

/** Also reads what only a browser's page or worker has: a Blob and a relative URL. */
export async function checkInBrowser(api) {
  try {
    const result = await check(api);
    const read = async (source) => [...(await (await api.openModel(source)).readFloat32("weight"))];
    return { ...result, blob: await read(new Blob([Uint8Array.from(MODEL)])), url: await read("/model.onnx") };
  } catch (error) {
    return { code: error.code, message: error.message };
  }
}
