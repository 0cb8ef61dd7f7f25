// Compares our verdicts on valid and damaged tensors with those of Python's onnx. It accepts a tensor
// if its parser, its checker and its reader all do. A disagreement without a listed reason is a failure.
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { parseSparseTensor, parseTensor, TensorError } from "onnx-tensors";
import { ensurePython } from "../../scripts/python.mjs";
import { hex } from "../support/protobuf.mjs";
import { Random } from "../support/random.mjs";
import { damage } from "./damage.mjs";
import { REASONS } from "./disagreements.mjs";
import { DENSE, SPARSE } from "./seeds.mjs";

const DAMAGED = Number(process.argv[2] ?? 20_000);

function ourVerdict(kind, bytes) {
  try {
    const tensor = kind === "dense" ? parseTensor(bytes) : parseSparseTensor(bytes).values;
    return {
      dtype: tensor.dtype,
      shape: tensor.shape,
      values: tensor.dtype === "string" ? tensor.stringBytes().map(hex) : [...tensor.values()],
    };
  } catch (error) {
    if (!(error instanceof TensorError)) throw error;
    return { refusal: `${error.code}${error.found > error.expected ? " (surplus)" : ""}: ${error.message}` };
  }
}

/** Python's values come as text, which keeps NaN and 64-bit integers. */
function isSame(ours, text) {
  return typeof ours === "number" ? Object.is(ours, Number(text.replace("inf", "Infinity"))) : String(ours) === text;
}

/** A line that says how the verdicts differ, or nothing. */
function disagreement(ours, { parser, checker, reader, shape, values }) {
  const refusal = Object.entries({ parser, checker, reader })
    .find(([, error]) => error)
    ?.join(": ");
  if (ours.refusal) return refusal ? undefined : `only we refuse: ${ours.refusal}`;
  if (refusal) return `only onnx refuses ${ours.dtype}: ${refusal}`;
  const agree =
    String(shape) === String(ours.shape) &&
    values.length === ours.values.length &&
    values.every((text, i) => isSame(ours.values[i], text));
  return agree ? undefined : `the values of ${ours.dtype} differ: ours are [${ours.values}]`;
}

const random = new Random("verdicts");
const valid = [...DENSE.map((bytes) => ["dense", bytes]), ...SPARSE.map((bytes) => ["sparse", bytes])];
const damaged = random.list(DAMAGED, (i) =>
  i % 3 ? ["dense", damage(random.pick(DENSE), random)] : ["sparse", damage(random.pick(SPARSE), random)],
);
const cases = [...valid, ...damaged];

const theirs = execFileSync(ensurePython(), [fileURLToPath(new URL("verdicts.py", import.meta.url))], {
  input: cases.map(([kind, bytes]) => `${kind} ${hex(bytes)}\n`).join(""),
  encoding: "utf8",
  maxBuffer: Infinity,
})
  .trim()
  .split("\n");

const counts = new Map();
cases.forEach(([kind, bytes], i) => {
  const ours = ourVerdict(kind, bytes);
  const difference = disagreement(ours, JSON.parse(theirs[i]));
  const reason = REASONS.find(([pattern]) => pattern.test(difference ?? ""))?.[1];
  if (difference && !reason) {
    console.error(`${difference}\n  ${kind} ${hex(bytes)}`);
    process.exitCode = 1;
  }
  const outcome = difference
    ? reason || "Unexplained."
    : ours.refusal
      ? "Both refuse."
      : "Both accept, with equal values.";
  counts.set(outcome, (counts.get(outcome) ?? 0) + 1);
});

console.log(`${valid.length} valid and ${DAMAGED} damaged tensors:`);
for (const [outcome, count] of [...counts].sort(([, a], [, b]) => b - a))
  console.log(String(count).padStart(7), outcome);
