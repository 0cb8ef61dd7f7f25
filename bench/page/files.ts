// Seeded data, and ONNX files made of it by onnx-proto.
import { onnx } from "onnx-proto";

export const TYPES = {
  float32: 1,
  uint8: 2,
  int8: 3,
  int16: 5,
  int32: 6,
  int64: 7,
  bool: 9,
  float16: 10,
  float64: 11,
  bfloat16: 16,
  float8e4m3fn: 17,
  float8e5m2fnuz: 20,
  uint4: 21,
  int4: 22,
  float4e2m1: 23,
  int2: 26,
  float6e2m3: 27,
};

let state = 0x2545f491;

/** From 0 up to 1. */
export function random(): number {
  state ^= state << 13;
  state ^= state >>> 17;
  state ^= state << 5;
  return (state >>> 0) / 2 ** 32;
}

export function filled<T extends { length: number; [index: number]: number }>(array: T, next: () => number): T {
  for (let i = 0; i < array.length; i++) array[i] = next();
  return array;
}

export const randomBytes = (length: number): Uint8Array => filled(new Uint8Array(length), () => random() * 256);
export const randomScales = (length: number): Float32Array =>
  filled(new Float32Array(length), () => 0.001 + random() / 100);
/** Bell-shaped around 0, as trained weights are. */
export const randomWeights = (length: number): Float32Array =>
  filled(new Float32Array(length), () => (random() + random() + random() - 1.5) / 25);

export const bytesOf = (view: ArrayBufferView): Uint8Array =>
  new Uint8Array(view.buffer, view.byteOffset, view.byteLength);

export function rawTensor(
  name: string,
  type: keyof typeof TYPES,
  dims: number[],
  data: ArrayBufferView,
): onnx.ITensorProto {
  return { name, dataType: TYPES[type], dims, rawData: bytesOf(data) };
}

export function node(
  opType: string,
  input: string[],
  integers: Record<string, number> = {},
  domain = "",
  output = ["y"],
): onnx.INodeProto {
  const attribute = Object.entries(integers).map(([name, i]) => ({
    name,
    i,
    type: onnx.AttributeProto.AttributeType.INT,
  }));
  return { opType, input, output, attribute, domain };
}

export function modelFile(initializer: onnx.ITensorProto[], nodes: onnx.INodeProto[] = []): Uint8Array {
  const output = [{ name: "y", type: { tensorType: { elemType: TYPES.float32 } } }];
  const opsetImport = [{ domain: "", version: 21 }];
  return onnx.ModelProto.encode({
    irVersion: 10,
    opsetImport,
    graph: { name: "bench", node: nodes, initializer, output },
  }).finish();
}

/** A run of varints, with negative values in ten bytes as protobuf writes them. */
export function varints(values: ArrayLike<number>): Uint8Array {
  const bytes = new Uint8Array(10 * values.length);
  let length = 0;
  for (let i = 0; i < values.length; i++) {
    let value = values[i] as number;
    for (let left = value < 0 ? 9 : 0; left > 0 || value > 127; left--, value >>= 7) bytes[length++] = value | 128;
    bytes[length++] = value < 0 ? 1 : value;
  }
  return bytes.slice(0, length);
}

/** A lone tensor "w" whose data is `run`, packed in a typed field. */
export function typedFile(type: keyof typeof TYPES, dims: number[], field: number, run: Uint8Array): Uint8Array {
  return onnx.TensorProto.encode({ name: "w", dataType: TYPES[type], dims })
    .uint32((field << 3) | 2)
    .bytes(run)
    .finish();
}
