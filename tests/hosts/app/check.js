// What every host must be able to do. Each entry passes in the package as that host loads it.
import { MODEL } from "./model.js";

export async function check({ openModel, parseTensor, Tensor, TensorError }) {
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
