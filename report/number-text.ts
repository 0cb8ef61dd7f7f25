// A tensor's values as text that reads back exactly.
import type { DType, Values } from "onnx-tensors";

const LEAST_NORMAL_FLOAT32 = 2 ** -126;
const POWERS_OF_TEN = Array.from({ length: 13 }, (_, exponent) => Number(`1e${exponent}`));
const LEADING_ZEROS = ["0.", "0.0", "0.00", "0.000"];

function float64Text(value: number): string {
  if (Object.is(value, -0)) return "-0";
  const positional = String(value);
  if (Math.abs(value) >= 1e-4 && Math.abs(value) < 1e9) return positional;
  const exponential = value.toExponential();
  return exponential.length < positional.length ? exponential : positional;
}

/** The decimal of fewest digits that reads back as a positive float32. */
function shortestDecimal(size: number): number {
  // A normal float32 tells apart all decimals of six digits, so a shorter one shows as trailing zeros.
  for (let digits = size < LEAST_NORMAL_FLOAT32 ? 1 : 6; digits <= 9; digits++) {
    const nearest = Number(size.toPrecision(digits));
    if (Math.fround(nearest) === size) return nearest;
    if (!Number.isInteger(Math.log2(size))) continue;
    // The gap of a power of two is wider above.
    const above = Number((nearest + 10 ** (Math.floor(Math.log10(size)) - digits + 1)).toPrecision(digits));
    if (Math.fround(above) === size) return above;
  }
  return size;
}

/** `whole` over ten to the power of `places`. */
function decimalText(whole: number, places: number): string {
  for (; places > 0 && whole % 10 === 0; places--) whole /= 10;
  const digits = String(whole);
  const point = digits.length - places;
  if (places === 0) return digits;
  if (point > 0) return `${digits.slice(0, point)}.${digits.slice(point)}`;
  return `${LEADING_ZEROS[-point]}${digits}`;
}

/**
 * The same digits by arithmetic, which is several times faster, for the sizes that most weights have. There it
 * is exact: 24 bits times a power of ten up to the twelfth fit in a float64.
 */
function commonText(size: number): string | undefined {
  if (size < 1e-4 || size >= 1e6) return undefined;
  for (let places = 5 - Math.floor(Math.log10(size)), power; (power = POWERS_OF_TEN[places]); places++) {
    const whole = Math.round(size * power) | 0;
    if (Math.fround(whole / power) === size) return decimalText(whole, places);
  }
  return undefined;
}

function float32Text(value: number): string {
  if (!Number.isFinite(value) || value === 0) return float64Text(value);
  const common = commonText(Math.abs(value));
  if (common) return value < 0 ? `-${common}` : common;
  const [short, exact] = [float64Text(Math.sign(value) * shortestDecimal(Math.abs(value))), float64Text(value)];
  // 123456790 reads back as 123456792 but is no shorter.
  return short.length < exact.length ? short : exact;
}

/** Narrow floats count as float32: 2.3 would also read back as float8's 2.25, but it is not that number. */
function writerOf(dtype: DType): (value: number) => string {
  if (dtype === "float64" || dtype === "complex128") return float64Text;
  if (dtype.includes("float") || dtype === "complex64") return float32Text;
  return dtype === "bool" ? (value) => String(value !== 0) : String;
}

/** For each element, the shortest text that reads back as it. A complex one is written as Python does, such as 1-2j. */
export function valueTexts(values: Values, dtype: DType): string[] {
  const write = writerOf(dtype);
  const texts: string[] = [];
  for (const value of values) texts.push(typeof value === "number" ? write(value) : String(value));
  if (!dtype.startsWith("complex")) return texts;
  return Array.from({ length: texts.length / 2 }, (_, i) => {
    const [real, imaginary = ""] = texts.slice(2 * i, 2 * i + 2);
    return `${real}${imaginary.startsWith("-") ? "" : "+"}${imaginary}j`;
  });
}
