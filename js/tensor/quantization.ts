import { classOf, integer, refuse } from "../base/arguments.js";
import { viewOf } from "../base/bytes.js";
import { call } from "../engine/engine.js";
import type { Resident } from "../engine/host.js";
import { fail } from "../base/errors.js";
import { type DType, kindOf, requireReal, storedWeight } from "./dtypes.js";
import { dataOf, type Raw } from "./raw.js";

/** real = float32(stored - zeroPoint) * float32(scale), as in ONNX DequantizeLinear. */
export interface LinearQuantization {
  /** One number; one per index of `axis`; or, with `blockSize`, one per block, row-major. */
  scale: number | ArrayLike<number>;
  /** One number, or as many as a scale may have. 0 by default. */
  zeroPoint?: number | ArrayLike<number>;
  /** 1 by default. Negative axes count from the end. */
  axis?: number;
  /** How many indices of `axis` share a scale. The last block may be short. */
  blockSize?: number;
}

/** The slots of `quant::given`. */
const [SCALE_SLOT, ZERO_SLOT] = [2, 4];

/** A NaN in a typed array may be what a file holds, and passes. Anywhere else it is a slip. */
function numbersOf(argument: string, given: unknown): ArrayLike<number> {
  const numbers = typeof given === "number" ? [given] : (given as ArrayLike<number>);
  const isList =
    typeof numbers === "object" && Number.isInteger(numbers?.length) && !classOf(numbers)?.startsWith("Big");
  if (!isList) refuse(argument, "a number or an array of numbers", given);
  if (ArrayBuffer.isView(numbers)) viewOf(numbers, argument);
  else {
    for (let i = 0; i < numbers.length; i++) {
      if (!Number.isFinite(numbers[i]))
        refuse(numbers === given ? `${argument}[${i}]` : argument, "a finite number", numbers[i]);
    }
  }
  return numbers;
}

/** In the narrowest of three types that loses nothing, since narrow zero points take the faster paths. */
function zerosOf(zeros: ArrayLike<number>): [DType, Int16Array | Float32Array | Float64Array] {
  const isExact = (narrowed: ArrayLike<number>): boolean => {
    for (let i = 0; i < zeros.length; i++) if (!Object.is(narrowed[i], zeros[i])) return false;
    return true;
  };
  const integers = new Int16Array(zeros);
  if (isExact(integers)) return ["int16", integers];
  const floats = new Float32Array(zeros);
  return isExact(floats) ? ["float32", floats] : ["float64", new Float64Array(zeros)];
}

/** @internal The weight that gives a tensor's real values, and the inputs that it reads. */
export function realWeight(
  raw: Raw,
  options: Partial<LinearQuantization>,
): { weight: Uint8Array; inputs: Map<number, Resident> } {
  const inputs = new Map<number, Resident>().set(0, dataOf(raw));
  requireReal(raw.kind);
  if (options.scale === undefined) {
    const stray = (["zeroPoint", "axis", "blockSize"] as const).find((key) => options[key] !== undefined);
    if (stray) fail("INVALID_ARGUMENT", `${stray} is given without a scale.`);
    return { weight: storedWeight(raw.kind), inputs };
  }
  const scales = new Float32Array(numbersOf("scale", options.scale));
  const [zeroType, zeros] = options.zeroPoint === undefined ? [] : zerosOf(numbersOf("zeroPoint", options.zeroPoint));
  const axis = options.axis === undefined ? undefined : integer("axis", options.axis);
  const blockSize = options.blockSize === undefined ? 0 : integer("blockSize", options.blockSize, 0);
  const zeroDtype = zeroType ? kindOf(zeroType).id : 0;
  inputs.set(SCALE_SLOT, viewOf(scales));
  if (zeros) inputs.set(ZERO_SLOT, viewOf(zeros));
  const shape = raw.shape as number[];
  return {
    weight: call((core) =>
      core.givenWeight(raw.kind.id, shape, scales.length, zeroDtype, zeros?.length ?? 0, axis, blockSize),
    ),
    inputs,
  };
}
