import { classOf, integer, refuse } from "../base/arguments.js";
import { viewOf } from "../base/bytes.js";
import { fail } from "../base/errors.js";
import type { Given, Numbers } from "../engine/generated.js";
import type { DType } from "./dtypes.js";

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

function record(dtype: DType, numbers: Int16Array | Float32Array | Float64Array): Numbers {
  return { array: viewOf(numbers), dtype, count: numbers.length };
}

/** In the narrowest of three types that loses nothing, since narrow zero points take the faster paths. */
function zerosOf(zeros: ArrayLike<number>): Numbers {
  const isExact = (narrowed: ArrayLike<number>): boolean => {
    for (let i = 0; i < zeros.length; i++) if (!Object.is(narrowed[i], zeros[i])) return false;
    return true;
  };
  const integers = new Int16Array(zeros);
  if (isExact(integers)) return record("int16", integers);
  const floats = new Float32Array(zeros);
  return isExact(floats) ? record("float32", floats) : record("float64", new Float64Array(zeros));
}

/** @internal Copies a caller's parameters. */
export function givenOf(options: Partial<LinearQuantization>): Given | null {
  const { scale, zeroPoint, axis, blockSize = 0 } = options;
  if (scale === undefined) {
    const stray = (["zeroPoint", "axis", "blockSize"] as const).find((key) => options[key] !== undefined);
    return stray ? fail("INVALID_ARGUMENT", `${stray} is given without a scale.`) : null;
  }
  return {
    scales: record("float32", new Float32Array(numbersOf("scale", scale))),
    zeros: zeroPoint === undefined ? null : zerosOf(numbersOf("zeroPoint", zeroPoint)),
    axis: axis === undefined ? null : integer("axis", axis),
    blockSize: integer("blockSize", blockSize, 0),
  };
}
