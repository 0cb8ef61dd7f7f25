// The codes of a quantized weight, one for each real value, and the scale and zero point of each.
import { openModel, Tensor, type Model, type TaskOptions, type TensorInfo } from "onnx-tensors";
import { valueTexts } from "../../report/number-text";
import { product, replaced, unravel, wholeBox } from "../../report/shapes";
import { isShownUnpacked, type TensorKey, type TensorSubject } from "../protocol";
import { modelOf, remembered } from "./models";

/** MatMulNBits' input that gives each column its block. */
const GROUP_INPUT = 4;

/** Bytes as codes of `bits` each, without those that pad a row. */
function unpack({ bytes }: Tensor, bits: number, shape: readonly number[]): Tensor {
  const rowLength = (8 * bytes.length) / bits / product(shape.slice(0, -1));
  const dtype = bits === 2 ? "uint2" : bits === 4 ? "uint4" : "uint8";
  const padded = Tensor.fromBytes(bytes, dtype, [...shape.slice(0, -1), rowLength]);
  return rowLength === shape.at(-1) ? padded : padded.slice(wholeBox(shape));
}

/** Where a subject's values are read. Unpacked codes are a model of their own, so that every read serves them. */
export async function holderOf(
  { model: handle, id, stored }: TensorSubject,
  task: TaskOptions,
): Promise<{ model: Model; info: TensorInfo }> {
  const model = modelOf(handle);
  const info = model.tensor(id);
  if (!stored || !isShownUnpacked(info)) return { model, info };
  const codes = await remembered(handle, "codes", id, async () => {
    const packed = await model.read(info, { signal: task.signal });
    return openModel(unpack(packed, info.quantization?.bits ?? 8, info.logicalShape).encode());
  });
  return { model: codes, info: codes.tensor(0) };
}

const ravel = (index: readonly number[], shape: readonly number[]) =>
  index.reduce((position, at, axis) => position * (shape[axis] ?? 0) + at, 0);

/** Undefined where all values share them, and where they would not give the real value that the package reads. */
export async function codeParameters(
  { tensor, index }: { tensor: TensorKey; index: readonly number[] },
  task: TaskOptions,
) {
  const model = modelOf(tensor.model);
  const { quantization, logicalShape, problem } = model.tensor(tensor.id);
  if (problem || quantization?.scheme !== "linear" || quantization.axis === null) return undefined;
  const { axis, blockSize, scaleIds, scaleFactor, zeroPointId, defaultZeroPoint, bits } = quantization;
  const codes = await holderOf({ ...tensor, stored: true }, task);
  const hasGroups = model.tensors.some(({ consumers }) =>
    consumers.some(({ opType, input }) => opType === "MatMulNBits" && input === GROUP_INPUT),
  );
  if (hasGroups || codes.info.shape.join() !== logicalShape.join()) return undefined;

  const [at = 0, length = 0] = [index[axis], logicalShape[axis]];
  const shape = blockSize ? replaced(logicalShape, axis, Math.ceil(length / blockSize)) : [length];
  const place = blockSize ? replaced(index, axis, Math.floor(at / blockSize)) : [at];
  const realAt = async (id: number, slice: readonly number[]) =>
    (await model.readFloat32(id, { ...task, slice }))[0] ?? NaN;
  async function parameter(id: number): Promise<number> {
    const own = model.tensor(id).logicalShape;
    const count = product(own);
    if (count === 1 || count === product(shape)) return realAt(id, unravel(ravel(place, shape) % count, own));
    return codes.model === model ? NaN : Number(unpack(await model.read(id, task), bits, shape).at(...place));
  }

  const scale = Math.fround(product(await Promise.all(scaleIds.map(parameter))) * scaleFactor);
  const zeroPoint = zeroPointId === null ? defaultZeroPoint : await parameter(zeroPointId);
  const code = Number((await codes.model.read(codes.info, { ...task, slice: index })).at());
  const real = await realAt(tensor.id, index);
  if (!(Math.abs((code - zeroPoint) * scale - real) <= 1e-6 * Math.abs(real))) return undefined;
  const [scaleText, zeroPointText] = valueTexts(Float32Array.of(scale, zeroPoint), "float32");
  return { scale: scaleText, zeroPoint: zeroPointText };
}
