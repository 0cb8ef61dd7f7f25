// A tensor's values as text that reads back exactly.
import type { DType, Values } from "onnx-tensors";

const LEAST_NORMAL_FLOAT32 = 2 ** -126;

function float64Text(value: number): string {
  if (Object.is(value, -0)) return "-0";
  const positional = String(value);
  if (Math.abs(value) >= 1e-4 && Math.abs(value) < 1e9) return positional;
  const exponential = value.toExponential();
  return exponential.length < positional.length ? exponential : positional;
}

/** The nearest decimal of so many digits and, for a power of two, whose gap is wider above, the next one up. */
function decimalsNear(value: number, digits: number): number[] {
  const nearest = Number(value.toPrecision(digits));
  if (!Number.isInteger(Math.log2(Math.abs(value)))) return [nearest];
  const step = 10 ** (Math.floor(Math.log10(Math.abs(value))) - digits + 1);
  return [nearest, Number((nearest + Math.sign(value) * step).toPrecision(digits))];
}

function float32Text(value: number): string {
  const exact = float64Text(value);
  if (!Number.isFinite(value) || value === 0) return exact;
  // A normal float32 tells apart all decimals of six digits, so a shorter one shows as trailing zeros.
  for (let digits = Math.abs(value) < LEAST_NORMAL_FLOAT32 ? 1 : 6; digits <= 9; digits++) {
    const decimal = decimalsNear(value, digits).find((candidate) => Math.fround(candidate) === value);
    if (decimal === undefined) continue;
    // 123456790 reads back as 123456792 but is no shorter.
    const short = float64Text(decimal);
    return short.length < exact.length ? short : exact;
  }
  return exact;
}

/**
 * The shortest text that reads back as the value. Narrow floats count as float32: 2.3 would also read back
 * as float8's 2.25, but it is not that number.
 */
export function numberText(value: number, dtype: DType): string {
  if (dtype === "float64" || dtype === "complex128") return float64Text(value);
  if (dtype.includes("float") || dtype === "complex64") return float32Text(value);
  return dtype === "bool" ? String(value !== 0) : String(value);
}

/** One text for each element. A complex one is written as Python does, such as 1-2j. */
export function valueTexts(values: Values, dtype: DType): string[] {
  const texts = Array.from<number | bigint | string, string>(values, (value) =>
    typeof value === "number" ? numberText(value, dtype) : String(value),
  );
  if (!dtype.startsWith("complex")) return texts;
  return Array.from({ length: texts.length / 2 }, (_, i) => {
    const [real, imaginary = ""] = texts.slice(2 * i, 2 * i + 2);
    return `${real}${imaginary.startsWith("-") ? "" : "+"}${imaginary}j`;
  });
}
