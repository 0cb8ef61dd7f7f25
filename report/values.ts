// Reads the real or the stored values of a tensor, each in its exact dtype.
import { Tensor, type DType, type Model, type Slice, type TaskOptions, type TensorInfo } from "onnx-tensors";
import { slicedShape, wholeBox, type Box } from "./shapes";

export interface ValueOptions extends TaskOptions {
  /** The codes of a quantized tensor, rather than its real values. */
  stored?: boolean;
  /** The whole tensor by default. */
  box?: Box;
}

const isDequantized = (info: TensorInfo, stored = false): boolean => !stored && info.quantization !== null;

/** A fault in its quantization leaves a tensor its stored values. A broken one has no bytes. */
export const hasStoredValues = (info: TensorInfo): boolean => info.problem === null || info.byteLength > 0;

/** Why only its stored numbers can be given, if so. */
export const whyNoRealValues = ({ unresolved, problem }: TensorInfo): string | undefined =>
  unresolved ?? problem?.detail;

/** Only such values have statistics and colours. */
export const hasMagnitude = (dtype: DType): boolean => dtype !== "string" && !dtype.startsWith("complex");

export const shapeOfValues = (info: TensorInfo, stored = false): readonly number[] =>
  isDequantized(info, stored) ? info.logicalShape : info.shape;

export const dtypeOfValues = (info: TensorInfo, stored = false): DType =>
  isDequantized(info, stored) ? "float32" : (info.dtype ?? "float32");

export async function readValues(
  model: Model,
  info: TensorInfo,
  options: Omit<ValueOptions, "box"> & { box?: Slice } = {},
): Promise<Tensor> {
  const { stored, box = wholeBox(shapeOfValues(info, stored)), ...task } = options;
  if (!isDequantized(info, stored)) return model.read(info, { ...task, slice: box });
  return Tensor.fromBytes(
    await model.readFloat32(info, { ...task, slice: box }),
    "float32",
    slicedShape(info.logicalShape, box),
  );
}
