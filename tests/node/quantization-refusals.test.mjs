// Graphs that do not say, or say wrongly, how a weight is quantized. Nothing is guessed.
import assert from "node:assert/strict";
import { test } from "node:test";
import { compareModels, openModel } from "onnx-tensors";
import { collect, rejectsCode, sameValues } from "../support/assertions.mjs";
import { floats, model, node, tensor } from "../support/onnx.mjs";

const CODES = Uint8Array.from({ length: 16 }, (_, i) => i);
const TENSORS = [
  tensor("w", "uint8", [2, 1, 8], CODES),
  tensor("table", "uint8", [2, 8], CODES),
  floats("one", [], [2]),
  floats("other", [], [3]),
  floats("two", [2], [1, 2]),
  floats("three", [3], [1, 2, 3]),
  tensor("zero", "uint8", [], [1]),
  tensor("signed", "int8", [], [1]),
  tensor("groups", "int32", [16], Array(16).fill(1)),
];
const open = (nodes) => openModel(model({ nodes, tensors: TENSORS }));
const dq = (inputs, attributes, output = "y") => node("DequantizeLinear", inputs, [output], attributes);
const nbits = (inputs, attributes) =>
  node("com.microsoft:MatMulNBits", ["x", "w", ...inputs], ["y"], { N: 2, K: 16, block_size: 16, ...attributes });
const cast = (input) => node("Cast", [input], ["f"], { to: 1 });
const matmul = (weight) => node("MatMul", ["x", weight], ["y"]);
const integerProduct = [node("MatMulInteger", ["x", "w"], ["sum"]), node("Cast", ["sum"], ["float"], { to: 1 })];

const UNRESOLVED = {
  "a scale that is computed at run time": [dq(["w", "x"])],
  "a zero point that is computed at run time": [dq(["w", "one", "x"])],
  "run-time arithmetic on the way": [node("Add", ["w", "x"], ["m"]), dq(["m", "one"])],
  "an operator of the same name in another domain": [node("custom:DequantizeLinear", ["w", "one"], ["y"])],
  "scales along a gathered axis": [node("Gather", ["w", "x"], ["m"]), dq(["m", "two"], { axis: 0 })],
  "a reshape to a shape that is not constant": [node("Reshape", ["w", "x"], ["m"]), dq(["m", "two"], { axis: 0 })],
  "MatMulInteger without a Mul": integerProduct,
  "MatMulInteger with both scales folded together": [...integerProduct, node("Mul", ["float", "one"], ["y"])],
  "a scale in a cycle of Identities": [node("Identity", ["a"], ["b"]), node("Identity", ["b"], ["a"]), dq(["w", "a"])],
  "a Cast into MatMul, whose result is scaled": [cast("w"), matmul("f"), node("Mul", ["y", "one"], ["z"])],
  "a scale by hand that is an input": [cast("w"), node("Mul", ["f", "scale"], ["r"]), matmul("r")],
  "scales that are looked up with the rows": [
    node("Gather", ["table", "x"], ["rows"]),
    node("Gather", ["two", "x"], ["scales"]),
    cast("rows"),
    node("Mul", ["f", "scales"], ["y"]),
  ],
  "a factor that also quantizes the result again": [
    node("QuantizeLinear", ["input", "other"], ["x"]),
    ...integerProduct,
    node("Mul", ["float", "one"], ["scaled"]),
    node("Round", ["scaled"], ["y"]),
  ],
  "a cycle below MatMulInteger": [integerProduct[0], node("Add", ["sum", "x"], ["sum"])],
};

for (const [name, nodes] of Object.entries(UNRESOLVED)) {
  test(`codes are marked, and read only as stored, under ${name}`, async () => {
    const opened = await open(nodes);
    const [marked, ...others] = opened.tensors.filter(({ unresolved }) => unresolved);
    assert.deepEqual([marked.quantization, marked.problem, marked.role, others], [null, null, "weight", []]);
    assert.match(marked.unresolved, /_node/);
    await rejectsCode(opened.readFloat32(marked), "UNSUPPORTED", { tensor: marked.name });
    sameValues(await opened.readFloat32(marked, { stored: true }), CODES);
    const warnings = (await opened.validate()).map(({ severity, code, tensor }) => [severity, code, tensor]);
    assert.deepEqual(warnings, [["warning", "UNRESOLVED_QUANTIZATION", marked.name]]);
    const { unmeasured } = await compareModels(await open([]), opened);
    assert.deepEqual(
      unmeasured.map(({ candidate }) => candidate.name),
      [marked.name],
    );
  });
}

test("every call that gives or sums up values refuses codes, unless they are asked for", async () => {
  const opened = await open([dq(["w", "x"])]);
  const calls = [
    (options) => opened.gather("w", [0], options),
    (options) => opened.chunks("w", options)[Symbol.asyncIterator]().next(),
    (options) => opened.stats("w", options),
    (options) => opened.statsByAxis("w", 0, options),
    (options) => opened.overview("w", { rows: 1, columns: 1, ...options }),
    (options) => collect(opened.toNpz({ tensors: ["w"], ...options })),
  ];
  for (const call of calls) {
    await rejectsCode(call(), "UNSUPPORTED", { tensor: "w" });
    await call({ stored: true });
  }
  assert.equal((await opened.stats("w", { stored: true })).max, 15);
});

const PLAIN = {
  "a table that is looked up": [node("Gather", ["table", "x"], ["y"])],
  "a table that is looked up and cast": [
    node("Gather", ["table", "x"], ["m"]),
    cast("m"),
    node("Add", ["f", "x"], ["y"]),
  ],
  "a mask on activations": [cast("w"), node("Mul", ["x", "f"], ["m"]), node("MatMul", ["m", "two"], ["y"])],
  "an additive mask": [
    cast("w"),
    node("Sub", ["one", "f"], ["m"]),
    node("Mul", ["m", "other"], ["n"]),
    node("Add", ["x", "n"], ["y"]),
  ],
  "an integer product": [matmul("table")],
  "a picture": [cast("w"), node("Div", ["f", "one"], ["m"]), node("Conv", ["m", "x"], ["y"])],
  "indices into codes": [node("Gather", ["x", "groups"], ["m"]), dq(["m", "one"])],
  "a cycle that leads back to the weight": [node("Identity", ["w"], ["a"]), node("Identity", ["a"], ["w"])],
  "floats that are quantized at run time": [node("QuantizeLinear", ["two", "x"], ["q"]), dq(["q", "x"])],
  "floats that are also used as they are": [
    node("QuantizeLinear", ["two", "one"], ["q"]),
    dq(["q", "one"], {}, "r"),
    matmul("two"),
  ],
};

for (const [name, nodes] of Object.entries(PLAIN)) {
  test(`nothing is quantized or marked in ${name}`, async () => {
    const { tensors } = await open(nodes);
    assert.deepEqual(
      tensors.filter(({ quantization, unresolved }) => quantization || unresolved),
      [],
    );
  });
}

const AMBIGUOUS = /ambiguous(?=.*a_node)(?=.*y_node)|(?=.*a_node)(?=.*y_node).*ambiguous/;
const INVALID = {
  "too many scales": [[dq(["w", "three"], { axis: 0 })]],
  "an axis out of range": [[dq(["w", "two"], { axis: 3 })]],
  "a negative block size": [[dq(["w", "two"], { axis: 0, block_size: -1 })]],
  "blocks with scales of another rank": [[dq(["w", "two"], { axis: 2, block_size: 4 })]],
  "a zero point of another dtype": [[dq(["w", "one", "signed"])]],
  "an integer scale": [[dq(["w", "zero"])]],
  "MatMulNBits at 3 bits": [[nbits(["two"], { bits: 3 })]],
  "MatMulNBits with a forged K": [[nbits(["two"], { K: 2 ** 50 })]],
  "MatMulNBits with blocks of 0": [[nbits(["two"], { block_size: 0 })]],
  "MatMulNBits with too many scales": [[nbits(["three"])]],
  "MatMulBnb4 with an unknown table": [
    [node("com.microsoft:MatMulBnb4", ["x", "w", "two"], ["y"], { N: 2, K: 16, block_size: 16, quant_type: 2 })],
  ],
  "a g_idx past the last block": [[nbits(["two", "", "groups"])], /g_idx/],
  "consumers with different scales": [[dq(["w", "one"], {}, "a"), dq(["w", "other"])], AMBIGUOUS],
  "consumers with different zero points": [[dq(["w", "one"], {}, "a"), dq(["w", "one", "zero"])], AMBIGUOUS],
  "consumers with different granularities": [[dq(["w", "one"], {}, "a"), dq(["w", "two"], { axis: 0 })], AMBIGUOUS],
};

for (const [name, [nodes, message = /y_node/]] of Object.entries(INVALID)) {
  test(`${name} is INVALID_QUANTIZATION, and the stored values stay readable`, async () => {
    const opened = await open(nodes);
    const facts = { tensor: "w", message };
    await rejectsCode(opened.readFloat32("w"), "INVALID_QUANTIZATION", facts);
    await rejectsCode(opened.stats("w"), "INVALID_QUANTIZATION", facts);
    await rejectsCode(collect(opened.chunks("w")), "INVALID_QUANTIZATION", facts);
    assert.deepEqual(
      (await opened.validate()).map(({ code }) => code),
      ["INVALID_QUANTIZATION"],
    );
    sameValues((await opened.read("w")).values(), CODES);
    assert.equal((await opened.stats("w", { stored: true })).max, 15);
  });
}

test("a scale that dequantizes itself is refused, and does not hang", async () => {
  const opened = await open([dq(["zero", "s"], {}, "s"), dq(["w", "s"])]);
  await rejectsCode(opened.readFloat32("w"), "INVALID_QUANTIZATION", /cycle/);
});

test("large parameters that differ only in their last value are ambiguous", async () => {
  const scales = new Float32Array(50_000).fill(1);
  const tensors = [
    tensor("w", "int8", [1, 50_000], new Int8Array(50_000)),
    floats("s", [50_000], scales),
    floats("t", [50_000], scales.with(-1, 2)),
  ];
  const opened = await openModel(model({ tensors, nodes: [dq(["w", "s"], {}, "a"), dq(["w", "t"])] }));
  await rejectsCode(opened.readFloat32("w", { slice: [0, 0] }), "INVALID_QUANTIZATION", AMBIGUOUS);
});

test("a broken scale is named, and is not passed over", async () => {
  const opened = await openModel(
    model({ tensors: [TENSORS[0], floats("short", [2], [1])], nodes: [dq(["w", "short"], { axis: 0 })] }),
  );
  await assert.rejects(opened.readFloat32("w"), /"short"/);
});

test("codes that feed an operator we do not cover are not passed off as real values", async () => {
  const uncovered = ["QMoE", "MatMulNBitsQkv", "QOrderedMatMul", "MatMulFpQ4"];
  const nodes = [
    ...uncovered.map((op) => node(`com.microsoft:${op}`, ["x", "two", "w"], ["y"])),
    nbits(["two"], { weight_prepacked: 1 }),
    node("trt:TRT_FP8DequantizeLinear", ["w", "one"], ["y"]),
    [node("Add", ["w", "zero"], ["y"]), dq(["y", "one"], {}, "z")],
    [node("BitShift", ["w", "zero"], ["y"]), cast("y"), node("MatMul", ["x", "f"], ["z"])],
    [node("Sqrt", ["one"], ["root"]), dq(["w", "root"])],
  ];
  for (const consumer of nodes) {
    const opened = await open([consumer].flat());
    assert.match(opened.tensor("w").unresolved, /not supported/);
    await rejectsCode(opened.readFloat32("w"), "UNSUPPORTED", /y_node/);
    sameValues((await opened.read("w")).values(), CODES);
    sameValues(await opened.readFloat32("two"), [1, 2]);
  }
});

test("a chain of 20,000 Identities neither hangs nor overflows the stack", async () => {
  const chain = Array.from({ length: 20_000 }, (_, i) => node("Identity", [i ? `m${i}` : "w"], [`m${i + 1}`]));
  const opened = await open([...chain, dq(["m20000", "one"])]);
  sameValues(
    await opened.readFloat32("w"),
    CODES.map((code) => 2 * code),
  );
});
