// Calls all that takes a file's bytes, and throws for any outcome but a result or a TensorError.
import assert from "node:assert/strict";
import * as api from "onnx-tensors";

/** A sparse tensor may be vast, and a result of that size is the caller's wish. */
const MAX_ELEMENTS = 1 << 18;
const MAX_TENSORS = 12;

const SIDE_FILE = new Uint8Array(4096).fill(1);
const sizeOf = (shape) => shape.reduce((size, length) => size * length, 1);

/** A trap, or a read that the core had not planned, is a fault of ours though it comes as a TensorError. */
export function checkVerdict({ code, message }) {
  assert.doesNotMatch(message, /WebAssembly stopped|detached or shrunk/);
  assert.notEqual(code, "IO", message);
}

export async function attempt(action) {
  try {
    return await action();
  } catch (error) {
    if (!(error instanceof api.TensorError) || error.cause instanceof WebAssembly.RuntimeError) throw error;
    checkVerdict(error);
    return undefined;
  }
}

async function useTensor(tensor) {
  if (!tensor) return;
  for (const method of ["values", "toFloat32", "toNpy", "toSparse", "toOrt"]) await attempt(() => tensor[method]());
  await attempt(() => tensor.stats({ bins: 4 }));
  assert.ok(api.parseTensor(tensor.encode()).equals(tensor), "The tensor changed by being encoded.");
}

async function useSparse(sparse) {
  if (!sparse) return;
  await attempt(() => sparse.coordinates());
  if (sizeOf(sparse.shape) <= MAX_ELEMENTS) await attempt(() => sparse.toDense());
  assert.ok(api.parseSparseTensor(sparse.encode()).equals(sparse), "The sparse tensor changed by being encoded.");
}

async function useModel(model) {
  for (const info of model.tensors.slice(0, MAX_TENSORS)) {
    const ends = (shape) => ({ slice: shape.map((_, axis) => (axis < 4 ? [-7, null, 2] : [-1, null])) });
    const allOrEnds = (shape) => (sizeOf(shape) > MAX_ELEMENTS ? ends(shape) : {});
    await attempt(() => model.read(info, allOrEnds(info.shape)));
    await attempt(() => model.readFloat32(info, allOrEnds(info.logicalShape)));
    await attempt(() => model.stats(info, { bins: 4 }));
    await attempt(() => model.overview(info, { rows: 3, columns: 5, ...(info.id % 2 ? ends(info.logicalShape) : {}) }));
    if (info.sparse) await useSparse(await attempt(() => model.readSparse(info)));
  }
  (await model.validate({ values: true })).forEach(checkVerdict);
  (await api.compareModels(model, model)).unmeasured.forEach(checkVerdict);
  await attempt(() => model.checkInputs({}));
  await model.close();
}

/** Through a ByteSource the core gets only the bytes that it planned for. Returns whether the model opened. */
export async function exercise(bytes, { inRanges = false } = {}) {
  await useTensor(await attempt(() => api.parseTensor(bytes)));
  await useSparse(await attempt(() => api.parseSparseTensor(bytes)));
  await attempt(() => [...api.parseDelimitedSparseTensors(bytes)]);
  await attempt(() => api.TensorType.decode(bytes).encode());
  for (const format of ["onnx", "tensorflow"]) await attempt(() => api.Shape.decode(bytes, format).encode(format));

  const source = inRanges
    ? { size: bytes.length, read: (offset, length) => bytes.subarray(offset, offset + length) }
    : bytes;
  const model = await attempt(() => api.openModel(source, { externalData: () => SIDE_FILE }));
  if (model) await useModel(model);
  return model !== undefined;
}
