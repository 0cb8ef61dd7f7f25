// Compiled as an ES module, as CommonJS and for a bundler. It is never run.
import { openModel, type Tensor, type TensorInfo } from "onnx-tensors";
import { parseTensor, TensorError } from "onnx-tensors/tensor";
import { type Draft, rewrite, writeIndex } from "onnx-tensors/write";

export async function use(file: File, bytes: Uint8Array): Promise<unknown[]> {
  const tensor: Tensor = parseTensor(bytes);
  const model = await openModel(file, { signal: AbortSignal.timeout(1) });
  const infos: readonly TensorInfo[] = model.tensors;
  const floats: Float32Array<ArrayBuffer> = await model.readFloat32(0, { slice: [0, [1, null]] });
  for await (const { values } of model.chunks("weight")) structuredClone(values, { transfer: [values.buffer] });
  // @ts-expect-error This fails to compile only if the types have not decayed to `any`.
  parseTensor("text");
  const draft: Draft = await rewrite(model, {
    weights: ({ label }) => (label ? "int8" : undefined),
    replace: { tensor },
  });
  void [new Response(draft.files[0]?.stream()), new Blob([await writeIndex(model, "model.onnx")])];
  // @ts-expect-error The same for the writer.
  await rewrite(tensor);
  const codeOf = (error: unknown) => error instanceof TensorError && error.code === "TRUNCATED";
  return [infos, floats, codeOf, new Blob([tensor.toNpy(), tensor.encode()]), new Response(model.toNpz())];
}
