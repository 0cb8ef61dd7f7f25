// Makes a tensor's raw data from a caller's array or bytes.
import { classOf, knownOptions, optional, refuse, shapeOf } from "../base/arguments.js";
import { allocate, concat, viewOf } from "../base/bytes.js";
import { arrayOf } from "../engine/files.js";
import * as core from "../engine/generated.js";
import { call } from "../engine/jobs.js";
import { fail } from "../base/errors.js";
import { ARRAYS, carriedWidth, countOf, type DType, type Kind, kindOf } from "./dtypes.js";
import { channelsLastRank, type MemoryFormat, moveChannels } from "./memory-format.js";
import { carried, type Raw } from "./raw.js";

/** What the makers of a {@link Tensor} take. */
export interface TensorOptions {
  name?: string;
  /** How the given data is laid out. `shape` is always logical: N, C, then the spatial axes. */
  memoryFormat?: MemoryFormat;
}

/** A caller's numbers as bytes of a dtype that holds them all. */
interface Staged {
  readonly kind: Kind;
  readonly bytes: Uint8Array;
  readonly text?: Uint8Array;
}

const PLAIN_DEFAULTS: Partial<Record<string, DType>> = { bigint: "int64", boolean: "bool", string: "string" };

export function dtypeOfArray(array: unknown): DType | undefined {
  const name = ArrayBuffer.isView(array) ? classOf(array) : undefined;
  if (name === "Uint8ClampedArray") return "uint8";
  if (name === "Float16Array") return "float16";
  return Object.entries(ARRAYS).find(([, type]) => type.name === name)?.[0] as DType | undefined;
}

function stageStrings(data: readonly unknown[], kind: Kind): Staged {
  const encoder = new TextEncoder();
  const handles = new Uint32Array(allocate(8 * data.length));
  let offset = 0;
  const texts = Array.from(data, (element, i) => {
    // A lone surrogate has no UTF-8, and would silently become U+FFFD.
    if (typeof element !== "string" || /\p{Surrogate}/u.test(element))
      refuse(`data[${i}]`, "a well-formed string", element, "INVALID_DATA");
    const text = encoder.encode(element);
    if (text.length > 0) handles.set([offset, text.length], 2 * i);
    offset += text.length;
    return text;
  });
  return { kind, bytes: viewOf(handles), text: concat(texts) };
}

function isInt64(element: unknown): boolean {
  if (typeof element === "bigint") return BigInt.asIntN(64, element) === element;
  return Number.isSafeInteger(element) && !Object.is(element, -0);
}

/** Numbers go to float64 and bigints to 64 bits, so that the core sees each exactly. */
function stageNumbers(data: readonly unknown[], kind: Kind): Staged {
  const buffer = allocate(8 * data.length);
  const wrong = (i: number, wanted: string): never =>
    refuse(`data[${i}]`, `${wanted} for ${kind.name}`, data[i], "INVALID_DATA");
  const hasBigints = data.some((element) => typeof element === "bigint");
  if (!hasBigints || (/float|complex/.test(kind.name) && !data.every(isInt64))) {
    const floats = new Float64Array(buffer);
    for (let i = 0; i < data.length; i++) {
      const element = data[i];
      const type = typeof element;
      const fits = type === "number" || type === "bigint" || (type === "boolean" && kind.name === "bool");
      floats[i] = fits ? Number(element) : wrong(i, "a number");
    }
    return { kind: kindOf("float64"), bytes: viewOf(buffer) };
  }
  const isSigned = data.some((element) => (typeof element === "bigint" || typeof element === "number") && element < 0);
  const integers = isSigned ? new BigInt64Array(buffer) : new BigUint64Array(buffer);
  for (let i = 0; i < data.length; i++) {
    const element = data[i];
    if (typeof element !== "bigint" && !Number.isInteger(element)) wrong(i, "an integer");
    const value = BigInt(element as bigint | number);
    integers[i] = value;
    if (integers[i] !== value) wrong(i, "within 64 bits");
  }
  return { kind: kindOf(isSigned ? "int64" : "uint64"), bytes: viewOf(buffer) };
}

/** Also gives the index of the first number that `to` cannot hold, if there is one. */
function convert({ kind: from, bytes }: Staged, to: Kind): [Uint8Array, number | null] {
  const [converted, misfit] = call(core.convert(bytes, (8 * bytes.length) / from.bits, from.name, to.name));
  return [arrayOf(converted), misfit];
}

/** Elements that share bytes are moved as their values, which convert back exactly. */
function fromChannelsLast(raw: Raw, rank: number): Raw {
  const { kind, shape } = raw;
  if (kind.bits >= 8) return { ...raw, data: moveChannels(raw.data, shape, rank, kind.bits / 8, "second") };
  const moved = moveChannels(new Uint8Array(carried(raw)), shape, rank, carriedWidth(kind), "second");
  const [data] = convert({ kind: kindOf(kind.carrier), bytes: moved }, kind);
  return { ...raw, data };
}

function describe(kind: Kind, shape: unknown, options: Partial<TensorOptions>): Omit<Raw, "data"> {
  const sizes = shapeOf(shape);
  return { name: optional("name", options.name, "string") ?? "", kind, shape: sizes, size: countOf(sizes) };
}

export function fromArray(data: unknown, shape: unknown, given?: TensorOptions & { dtype?: DType }): Raw {
  const options = knownOptions(given, ["name", "memoryFormat", "dtype"]);
  const own = dtypeOfArray(data);
  if (!own && !Array.isArray(data)) refuse("data", "a typed array or a plain array", data);
  const elements = data as readonly unknown[];
  const view = own && viewOf(data, "data");
  const kind = kindOf(
    options.dtype === undefined ? (own ?? PLAIN_DEFAULTS[typeof elements[0]] ?? "float32") : options.dtype,
  );
  if (own && kind.name === "string") refuse("data", "an array of strings", data, "INVALID_DATA");
  const [raw, rank] = [describe(kind, shape, options), channelsLastRank(options.memoryFormat)];
  call(core.checkLength(kind.name, raw.shape, elements.length, false));

  const staged = view
    ? { kind: kindOf(own), bytes: view }
    : (kind.name === "string" ? stageStrings : stageNumbers)(elements, kind);
  const [bytes, misfit] = staged.kind === kind ? [staged.bytes, null] : convert(staged, kind);
  if (misfit !== null)
    fail("INVALID_DATA", `data[${misfit}] is ${String(elements[misfit])}, which ${kind.name} cannot hold.`);
  const laidOut = { ...raw, data: bytes === view && rank === 0 ? concat([view]) : bytes, text: staged.text };
  return rank === 0 ? laidOut : fromChannelsLast(laidOut, rank);
}

export function fromRawBytes(bytes: unknown, dtype: unknown, shape: unknown, given?: TensorOptions): Raw {
  const [options, data, kind] = [knownOptions(given, ["name", "memoryFormat"]), viewOf(bytes), kindOf(dtype)];
  if (kind.name === "string") fail("UNSUPPORTED", 'dtype "string" has no raw layout. Use Tensor.from.');
  const [raw, rank] = [{ ...describe(kind, shape, options), data }, channelsLastRank(options.memoryFormat)];
  call(core.checkLength(kind.name, raw.shape, data.length, true));
  return rank === 0 ? raw : fromChannelsLast(raw, rank);
}
