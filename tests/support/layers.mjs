// Valid models of random layers, each with an input and an output of its own, in the ways that exporters store them.
import { Tensor } from "onnx-tensors";
import { DTYPES } from "./dtypes.mjs";
import { attribute, external, graph, node, port, sparseFloats, tensor } from "./onnx.mjs";
import { field, int, join, varints } from "./protobuf.mjs";

/** The least SQNR of a layer's output. A wrong layout gives 0 dB or less. */
export const OUTPUT_DB = { float16: 45, int8: 30, int4: 12 };

const ALL = ["float16", "int8", "int4"];
const NO_BLOCKS = ["float16", "int8"];
const SIDE_FILE = "source.bin";

/**
 * Each gives its nodes from `x` to `y`. `weight(shape, formats)` defines a weight and gives its name, and
 * `input(shape)` and `ids(shape, count)` give the layer's input. `k` and `n` are random sizes.
 */
export const LAYERS = {
  matMul: ({ input, weight, y, k, n, random }) => [
    node("MatMul", [input(random.pick([[k], [3, k], [2, 3, k]])), weight([k, n], ALL)], [y]),
  ],
  matMulOnTheLeft: ({ input, weight, y, k, n }) => [node("MatMul", [weight([n, k], NO_BLOCKS), input([k, 3])], [y])],
  batchedMatMul: ({ input, weight, y, k, n }) => [
    node("MatMul", [input([2, 3, k]), weight([2, k, n], NO_BLOCKS)], [y]),
  ],
  gemm({ input, weight, y, k, n, random, opset }) {
    const transB = random.int(0, 1);
    const bias = opset < 11 || random.int(0, 1) ? [weight(random.pick([[n], [1, n], [3, n], [1]]))] : [];
    return [node("Gemm", [input([3, k]), weight(transB ? [n, k] : [k, n], ALL), ...bias], [y], { transB })];
  },
  scaledGemm: ({ input, weight, y, k, n, random }) => [
    node(
      "Gemm",
      [input([k, k]), weight([k, n], NO_BLOCKS), weight([n])],
      [y],
      random.pick([{ transA: 1 }, { alpha: attribute.float(0.5) }, { beta: attribute.float(2) }]),
    ),
  ],
  transposed: ({ input, weight, y, k, n }) => [
    node("Identity", [weight([n, k], ALL)], [`${y}_same`]),
    node("Transpose", [`${y}_same`], [`${y}_t`], { perm: attribute.ints([1, 0]) }),
    node("MatMul", [input([3, k]), `${y}_t`], [y]),
  ],
  gather: ({ ids, weight, y, k, n, random }) => [
    node("Gather", [weight([4 * n, k], ALL), ids(random.pick([[], [5], [2, 3], [2, 0]]), 4 * n)], [y]),
  ],
  gatherOfColumns: ({ ids, weight, y, k, n }) => [
    node("Gather", [weight([k, n], NO_BLOCKS), ids([5], n)], [y], { axis: 1 }),
  ],
  gatherOfFixedRows: ({ input, weight, constant, y, n }) => [
    node("Gather", [weight([4 * n, 64], ALL), constant("int64", [3], [0, 2, 1])], [`${y}_rows`]),
    node("Add", [input([3, 64]), `${y}_rows`], [y]),
  ],
  embeddings({ ids, weight, y, k, n }) {
    const tokens = ids([2, 3], n);
    const lookup = (rows, name) => node("Gather", [weight([rows, k], ALL), tokens], [`${y}_${name}`]);
    const names = ["words", "types", "positions"].map((name) => `${y}_${name}`);
    return [
      lookup(8 * n, "words"),
      lookup(n, "types"),
      lookup(2 * n, "positions"),
      node("Add", names.slice(0, 2), [`${y}_sum`]),
      node("Add", [`${y}_sum`, names[2]], [y]),
    ];
  },
  scaledEmbedding: ({ ids, weight, y, n }) => [
    node("Gather", [weight([4 * n, 64], ALL), ids([5], n)], [`${y}_rows`]),
    node("Mul", [`${y}_rows`, weight([1])], [y]),
  ],
  tied({ ids, weight, y, k, n, random }) {
    const isTable = random.int(0, 1);
    const stored = weight(isTable ? [4 * n, k] : [k, 4 * n], ALL);
    const [table, head] = isTable ? [stored, `${y}_t`] : [`${y}_t`, stored];
    return [
      node("Transpose", [stored], [`${y}_t`]),
      node("Gather", [table, ids([5], n)], [`${y}_rows`]),
      node("MatMul", [`${y}_rows`, head], [y]),
    ];
  },
  tiedTwice({ ids, weight, y, k, n, random, dtype }) {
    const [rows, transB] = [4 * n, random.int(0, 1)];
    const table = random.list(rows * k, () => random.float() - 0.5);
    const turned = table.map((_, i) => table[(i % rows) * k + Math.floor(i / rows)]);
    const stored = (shape, values) => weight(shape, ALL, undefined, "raw", Tensor.from(values, shape, { dtype }));
    const head = transB ? stored([rows, k], table) : stored([k, rows], turned);
    return [
      node("Gather", [stored([rows, k], table), ids([5], rows)], [`${y}_rows`]),
      node("Gemm", [`${y}_rows`, head, weight([rows])], [y], { transB }),
    ];
  },
  reshaped({ input, weight, constant, y, k, n, random }) {
    const [stored, formats] = random.pick([
      [[1, 1, k, n], ALL],
      [[k * n], NO_BLOCKS],
      [[n, k], NO_BLOCKS],
    ]);
    return [
      node("Reshape", [weight(stored, k === n ? undefined : formats), constant("int64", [2], [k, -1])], [`${y}_w`]),
      node("MatMul", [input([3, k]), `${y}_w`], [y]),
    ];
  },
  channelsLast: ({ input, weight, y, n }) => [
    node("Transpose", [weight([3, 3, 8, n], NO_BLOCKS)], [`${y}_w`], { perm: attribute.ints([3, 2, 0, 1]) }),
    node("Conv", [input([1, 8, 5, 5]), `${y}_w`], [y]),
  ],
  productOfWeights: ({ input, weight, y, k, n }) => [
    node("MatMul", [weight([n, k], NO_BLOCKS), weight([k, n], ALL)], [`${y}_w`]),
    node("Add", [input([n, n]), `${y}_w`], [y]),
  ],
  shared({ input, weight, y, k }) {
    const shared = weight([k, k], ALL);
    return [node("MatMul", [input([3, k]), shared], [`${y}_once`]), node("MatMul", [`${y}_once`, shared], [y])];
  },
  sharedBothWays({ input, weight, y, k }) {
    const shared = weight([k, k], NO_BLOCKS);
    return [
      node("MatMul", [input([3, k]), shared], [`${y}_once`]),
      node("Gemm", [`${y}_once`, shared, weight([k])], [y], { transB: 1 }),
    ];
  },
  sharedWithAdd({ input, weight, y, k }) {
    const shared = weight([k, k], ["float16"]);
    return [node("MatMul", [input([k, k]), shared], [`${y}_once`]), node("Add", [`${y}_once`, shared], [y])];
  },
  measured({ input, weight, y, k, dtype }) {
    const measured = weight([k, 64], NO_BLOCKS);
    return [
      node("MatMul", [input([k, k]), measured], [`${y}_product`]),
      node("Shape", [measured], [`${y}_shape`]),
      node("Reshape", [`${y}_product`, `${y}_shape`], [`${y}_same`]),
      node("Cast", [`${y}_same`], [y], { to: DTYPES[dtype].id }),
    ];
  },
  conv: ({ input, weight, y, n }) => [
    // On WebGPU, onnxruntime-web's plain build needs these spelled out.
    node("Conv", [input([1, 8, 5, 5]), weight([n, 8, 3, 3], NO_BLOCKS), weight([n])], [y], {
      kernel_shape: attribute.ints([3, 3]),
      dilations: attribute.ints([1, 1]),
      strides: attribute.ints([1, 1]),
      pads: attribute.ints([0, 0, 0, 0]),
    }),
  ],
  convTranspose({ input, weight, y, random }) {
    const [group, outputs] = random.pick([
      [1, 6],
      [2, 3],
      [16, 1],
    ]);
    return [node("ConvTranspose", [input([1, 16, 4]), weight([16, outputs, 24], NO_BLOCKS)], [y], { group })];
  },
  recurrent({ input, weight, y, k, random }) {
    const [[op, gates], directions] = [
      random.pick([
        ["LSTM", 4],
        ["GRU", 3],
        ["RNN", 1],
      ]),
      random.int(1, 2),
    ];
    const [w, r] = [k, 24].map((depth) => weight([directions, gates * 24, depth], NO_BLOCKS));
    const direction = attribute.string(directions > 1 ? "bidirectional" : "forward");
    return [node(op, [input([2, 1, k]), w, r], [y], { hidden_size: 24, direction })];
  },
  branches({ input, feed, weight, constant, inner, y, k, n, dtype, random }) {
    const [x, outer] = [input([3, k]), weight([k, n], ALL)];
    const branch = (side) =>
      inner(() => ({
        nodes: [
          node("MatMul", [x, outer], [`${y}_${side}_product`]),
          // Both branches have a weight of this name.
          node("MatMul", [`${y}_${side}_product`, weight([n, n], ALL, `${y}_own`)], [`${y}_${side}`]),
        ],
        outputs: [port(`${y}_${side}`, dtype, [3, n])],
      }));
    const isTrue = random.int(0, 1) === 1;
    const condition = random.int(0, 1) ? constant("bool", [], [isTrue]) : feed(Tensor.from([isTrue], []), `${y}_if`);
    return [node("If", [condition], [y], { then_branch: branch("then"), else_branch: branch("else") })];
  },
  loop({ input, weight, constant, inner, y, k, dtype }) {
    const [carried, outer] = [weight([k, k], ["float16"]), weight([k, k], ALL)];
    const names = (...words) => words.map((word) => `${y}_${word}`);
    const [step, go, state, stillGo, next] = names("step", "go", "state", "still_go", "next");
    const body = inner(() => ({
      inputs: [port(step, "int64", []), port(go, "bool", []), port(state, dtype, [k, k])],
      nodes: [node("Identity", [go], [stillGo]), node("MatMul", [state, outer], [next])],
      outputs: [port(stillGo, "bool", []), port(next, dtype, [k, k])],
    }));
    return [
      node("Loop", [constant("int64", [], [2]), constant("bool", [], [1]), carried], [`${y}_end`], { body }),
      node("MatMul", [input([3, k]), `${y}_end`], [y]),
    ];
  },
  call({ input, weight, functions, y, k, n, opset, values, dtype }) {
    const own = attribute.tensor(tensor("", dtype, [n, n], values(n * n).bytes));
    const nodes = [
      node("Constant", [], [`${y}_own`], { value: own }),
      node("MatMul", ["x", "w"], ["p"]),
      node("MatMul", ["p", `${y}_own`], ["y"]),
    ];
    const body = nodes.map((each) => field(7, each));
    functions.push(
      join(field(1, y), field(4, "x"), field(4, "w"), field(5, "y"), body, field(9, int(2, opset)), field(10, "local")),
    );
    return [node(`local:${y}`, [input([3, k]), weight([k, n], NO_BLOCKS)], [y])];
  },
  overridable({ input, weight, main, y, k, n, dtype }) {
    const name = weight([k, n], [], undefined, "raw");
    main.inputs.push(port(name, dtype, [k, n]));
    return [node("MatMul", [input([3, k]), name], [y])];
  },
  exposed({ input, weight, main, y, k, n, dtype }) {
    const name = weight([k, n], []);
    main.outputs.push(port(name, dtype, [k, n]));
    return [node("MatMul", [input([3, k]), name], [y])];
  },
  sparse({ input, main, y, k, n, random }) {
    main.sparse.push(
      sparseFloats(
        `${y}_sparse`,
        [k, n],
        random.list(400, (i) => 2 * i),
        random.floats(400),
      ),
    );
    return [node("MatMul", [input([3, k]), `${y}_sparse`], [y])];
  },
  takenNames({ input, weight, y, k, n }) {
    const name = weight([k, n], ALL);
    const taken = ["fp16", "quantized", "quantized_2", "scale", "float", "Q4", "scales"].map(
      (suffix) => `${name}_${suffix}`,
    );
    return [
      node("MatMul", [input([3, k]), name], [taken[0]]),
      ...taken.map((from, i) => node("Neg", [from], [taken[i + 1] ?? y])),
    ];
  },
  quantized({ input, constant, y, k, n, random }) {
    const codes = constant(
      "int8",
      [k, n],
      random.list(k * n, () => random.int(-127, 127)),
    );
    return [
      node("DequantizeLinear", [codes, constant("float32", [], [0.01])], [`${y}_real`]),
      node("MatMul", [input([3, k]), `${y}_real`], [y]),
    ];
  },
};

/** What a layer needs beyond opset 7, and the layers that run in float32 alone. */
const OPSETS = { call: 15, loop: 11, sparse: 11, quantized: 10 };
const FLOAT32_ONLY = ["sparse", "quantized", "conv", "channelsLast", "convTranspose", "recurrent"];
const IR_VERSIONS = { 7: 4, 9: 4, 11: 6, 13: 7, 17: 8, 21: 10 };

/**
 * `formats` gives, for each weight of which that is certain, the formats that it must get. `sideFiles` are those
 * of the model, and `feeds` are Tensors. `kinds` picks the layers, `sizes` their `k` and `n`, and `only` their dtype.
 */
export function randomModel(
  random,
  kinds = random.list(4, () => random.pick(Object.keys(LAYERS))),
  { sizes, only } = {},
) {
  const leastOpset = Math.max(...kinds.map((kind) => OPSETS[kind] ?? 0));
  const opset = random.pick(
    Object.keys(IR_VERSIONS)
      .map(Number)
      .filter((version) => version >= leastOpset),
  );
  const main = { nodes: [], tensors: [], sparse: [], inputs: [], outputs: [] };
  const [formats, feeds, functions, side] = [new Map(), {}, [], []];
  let [current, count] = [main, 0];

  for (const [index, kind] of kinds.entries()) {
    const dtype = FLOAT32_ONLY.includes(kind)
      ? "float32"
      : (only ?? random.pick(["float32", "float32", "float32", "float16", "float64"]));
    const y = `${kind}${index}`;
    const values = (size, shape = [size]) => Tensor.from([...random.floats(size, -0.25, 0.25)], shape, { dtype });
    const sizeOf = (shape) => shape.reduce((product, size) => product * size, 1);

    function weight(
      shape,
      allowed,
      name = `${y}.weight${count++}`,
      storage = random.pick(["raw", "raw", "typed", "constant", "side"]),
      { bytes } = values(sizeOf(shape)),
    ) {
      const suits = (format) => (dtype === "float16" ? format !== "float16" : dtype === "float32" || format !== "int4");
      if (allowed) formats.set(name, allowed.filter(suits));
      if (storage === "constant") {
        current.nodes.push(node("Constant", [], [name], { value: attribute.tensor(tensor("", dtype, shape, bytes)) }));
      } else if (storage === "side" && current === main) {
        const offset = side.reduce((sum, each) => sum + each.length, 0);
        current.tensors.push(external(name, dtype, shape, { location: SIDE_FILE, offset, length: bytes.length }));
        side.push(bytes);
      } else if (storage === "typed") {
        const data =
          dtype === "float16"
            ? field(5, varints(new Uint16Array(bytes.slice().buffer)))
            : field(dtype === "float32" ? 4 : 10, bytes);
        current.tensors.push(tensor(name, dtype, shape, undefined, data));
      } else current.tensors.push(tensor(name, dtype, shape, bytes));
      return name;
    }
    function feed(given, name = `${y}_x`) {
      main.inputs.push(port(name, given.dtype, given.shape));
      feeds[name] = given;
      return name;
    }
    function constant(type, shape, data) {
      current.tensors.push(tensor(`${y}_constant${count}`, type, shape, data));
      return `${y}_constant${count++}`;
    }
    function inner(build) {
      const outer = current;
      current = { nodes: [], tensors: [] };
      const parts = build();
      const whole = { ...parts, tensors: current.tensors, nodes: [...current.nodes, ...parts.nodes] };
      current = outer;
      return attribute.graph(whole);
    }
    const input = (shape) => feed(values(sizeOf(shape), shape));
    const ids = (shape, rows) =>
      feed(
        Tensor.from(
          random.list(sizeOf(shape), () => BigInt(random.int(opset < 11 ? 0 : -rows, rows - 1))),
          shape,
          { dtype: "int64" },
        ),
      );
    const [k, n] = sizes ?? [random.pick([32, 64, 96, 40, 50, random.int(33, 100)]), random.int(33, 70)];
    const nodes = LAYERS[kind]({
      input,
      ids,
      feed,
      weight,
      constant,
      inner,
      values,
      main,
      functions,
      y,
      k,
      n,
      dtype,
      opset,
      random,
    });
    main.nodes.push(...nodes, node("Flatten", [y], [`${y}_flat`], { axis: 0 }));
    main.outputs.push(port(`${y}_flat`, dtype, [1, null]));
  }
  const imports = [field(8, int(2, opset)), functions.length > 0 && field(8, field(1, "local"), int(2, 1))];
  const bytes = join(
    int(1, IR_VERSIONS[opset]),
    field(7, graph(main)),
    imports,
    functions.map((each) => field(25, each)),
  );
  return { bytes, sideFiles: side.length > 0 ? { [SIDE_FILE]: join(side) } : {}, feeds, formats, kinds, opset };
}
