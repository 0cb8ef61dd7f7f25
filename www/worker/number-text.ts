// Writes each value as the shortest text that reads back exactly in its own dtype.
import { Tensor, type DType, type Values } from "onnx-tensors";

const MOST_DIGITS = 17;

function plainText(value: number): string {
  if (Object.is(value, -0)) return "-0";
  const [positional, exponential] = [String(value), value.toExponential()];
  const isEveryday = Math.abs(value) >= 1e-4 && Math.abs(value) < 1e9;
  return !isEveryday && exponential.length < positional.length ? exponential : positional;
}

/** The nearest decimal of so many digits and, for a power of two, whose gap is wider above, the next one up. */
function decimalsNear(value: number, digits: number): number[] {
  const nearest = Number(value.toPrecision(digits));
  if (!Number.isInteger(Math.log2(Math.abs(value)))) return [nearest];
  const step = 10 ** (Math.floor(Math.log10(Math.abs(value))) - digits + 1);
  return [nearest, Number((nearest + Math.sign(value) * step).toPrecision(digits))];
}

function shortestText(value: number, round: (decimal: number) => unknown): string {
  const exact = plainText(value);
  if (!Number.isFinite(value) || value === 0) return exact;
  for (let digits = 1; digits < MOST_DIGITS; digits++) {
    const decimal = decimalsNear(value, digits).find((candidate) => round(candidate) === value);
    // In float16, 65500 reads back as 65504 but is no shorter.
    if (decimal !== undefined) return plainText(decimal).length < exact.length ? plainText(decimal) : exact;
  }
  return exact;
}

/** Rounding to these costs a call into wasm, and they have at most 65,536 values each. */
const narrowTexts = new Map<string, string>();

function narrowText(value: number, dtype: DType): string {
  const key = `${dtype} ${plainText(value)}`;
  const text = narrowTexts.get(key) ?? shortestText(value, (decimal) => Tensor.from([decimal], [], { dtype }).at());
  narrowTexts.set(key, text);
  return text;
}

export function numberText(value: number, dtype: DType): string {
  if (dtype === "float32" || dtype === "complex64") return shortestText(value, Math.fround);
  if (dtype === "float64" || dtype === "complex128") return plainText(value);
  if (dtype === "bool") return String(value !== 0);
  return dtype.includes("float") ? narrowText(value, dtype) : String(value);
}

/** One text for each element. */
export function valueTexts(values: Values, dtype: DType): string[] {
  const texts = Array.from<number | bigint | string, string>(values, (value) =>
    typeof value === "number" ? numberText(value, dtype) : String(value),
  );
  if (!dtype.startsWith("complex")) return texts;
  return Array.from({ length: texts.length / 2 }, (_, i) => {
    const [real, imaginary = ""] = texts.slice(2 * i, 2 * i + 2);
    return `${real}${imaginary.startsWith("-") ? "" : "+"}${imaginary}i`;
  });
}
