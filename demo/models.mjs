// The viewer's built-in models. They are the same on every build.
import { encodeGguf } from "./gguf.mjs";
import { encodeModel, floats, node, sparse, tensor, valueInfo } from "./onnx.mjs";
import { encodeSafetensors } from "./safetensors.mjs";

const WIDTH = 128;
const ATTENTION_WIDTH = 64;
const LAYERS = 4;

/**
 * Normally distributed numbers.
 * @param {number} seed
 */
function noise(seed) {
  let state = seed * 7919;
  const uniform = () => (state = (state * 48271) % 2147483647) / 2147483647;
  return () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
}

/**
 * Noise in which some rows and columns are louder, as in trained weights. It has the digits of a bfloat16, which
 * halves what a server has to send.
 * @param {number} seed
 */
function weights(seed, width = WIDTH) {
  const random = noise(seed);
  const gains = Array.from({ length: 2 * width }, () => Math.exp(0.25 * random()));
  const gain = (/** @type {number} */ line) => gains[line] ?? 1;
  const values = Float32Array.from(
    { length: width * width },
    (_, i) => 0.04 * random() * gain(i % width) * gain(width + Math.floor(i / width)),
  );
  return new Float32Array(new Uint32Array(values.buffer).map((bits) => bits & 0xffff0000).buffer);
}

/**
 * A square weight as int8 with one scale, and the node that gives it back under its own name.
 * @param {string} name
 * @param {Float32Array} values
 */
function quantized(name, values) {
  const scale = Math.fround(values.reduce((most, value) => Math.max(most, Math.abs(value)), 0) / 127);
  const inputs = [`${name}_quantized`, `${name}_scale`, `${name}_zero_point`];
  return {
    initializer: [
      tensor(
        `${name}_quantized`,
        "int8",
        [WIDTH, WIDTH],
        Int8Array.from(values, (value) => Math.round(value / scale)),
      ),
      floats(`${name}_scale`, [], () => scale),
      tensor(`${name}_zero_point`, "int8", [], Int8Array.of(0)),
    ],
    node: [{ ...node("DequantizeLinear", `${name}_DequantizeLinear`, inputs), output: [name] }],
  };
}

/**
 * A stack of dense layers. One weight has two outliers, which cost it most of its 8 bits.
 * @param {{ isQuantized?: boolean, hasNan?: boolean }} variant
 */
function network({ isQuantized, hasNan }) {
  const layers = Array.from({ length: LAYERS }, (_, layer) => {
    const [weight, bias, path] = [`layers.${layer}.weight`, `layers.${layer}.bias`, `/layers.${layer}`];
    const [values, random] = [weights(layer + 1), noise(layer + 100)];
    if (layer === 2) Object.assign(values, { [37 * WIDTH + 90]: 12, [101 * WIDTH + 90]: -10 });
    if (layer === 1 && hasNan) values[83 * WIDTH + 41] = NaN;
    const stored = isQuantized
      ? quantized(weight, values)
      : { initializer: [tensor(weight, "float32", [WIDTH, WIDTH], values)], node: [] };
    return {
      initializer: [...stored.initializer, floats(bias, [WIDTH], () => 0.1 * random())],
      node: [
        ...stored.node,
        node("Gemm", `${path}/Gemm`, [layer === 0 ? "features" : `/layers.${layer - 1}/Relu_output`, weight, bias]),
        node("Relu", `${path}/Relu`, [`${path}/Gemm_output`]),
      ],
    };
  });
  return encodeModel({
    initializer: layers.flatMap((layer) => layer.initializer),
    node: layers.flatMap((layer) => layer.node),
    input: [valueInfo("features", ["batch", WIDTH])],
    output: [valueInfo(`/layers.${LAYERS - 1}/Relu_output`, ["batch", WIDTH])],
  });
}

function tour() {
  const random = noise(7);
  const projection = quantized("projection", weights(9));
  const angle = (/** @type {number} */ i) => Math.floor(i / WIDTH) / 1000 ** (((i % WIDTH) % 64) / 64);
  const wave = (/** @type {number} */ i) => {
    const [turn, pitch, y, x] = [
      (Math.floor(i / 2304) * Math.PI) / 8,
      1 + (Math.floor(i / 576) % 4),
      (Math.floor(i / 24) % 24) - 11.5,
      (i % 24) - 11.5,
    ];
    return Math.exp(-(x * x + y * y) / 70) * Math.cos(0.3 * pitch * (x * Math.cos(turn) + y * Math.sin(turn)));
  };
  const turn = (/** @type {number} */ i) => (-2 * Math.PI * (Math.floor(i / 16) * (Math.floor(i / 2) % 8))) / 8;
  const words = ["[PAD]", "[UNK]", "the", "tensor", "naïve", "重み", "two words", "##ing"];
  /** @type {[number, number][]} */
  const edges = Array.from({ length: 600 }, (_, row) => [row * 600 + ((row * row) % 600), random()]);
  return encodeModel(
    {
      initializer: [
        floats("position_encoding", [256, WIDTH], (i) => (i % WIDTH < 64 ? Math.sin : Math.cos)(angle(i))),
        floats("conv.filters", [8, 4, 24, 24], wave),
        ...projection.initializer,
        floats("projection.bias", [WIDTH], (i) => 0.2 * Math.sin(i / 9) + 0.05 * random()),
        floats("diverged", [64, 64], (i) => ({ 1300: NaN, 2860: Infinity })[i] ?? random()),
        tensor("vocabulary", "string", [words.length], words),
        tensor(
          "fourier",
          "complex64",
          [8, 8],
          Float32Array.from(
            { length: 128 },
            (_, i) => Math.round((i % 2 ? Math.sin : Math.cos)(turn(i)) * 1e7) / 1e7 + 0,
          ),
        ),
        tensor("hash_seeds", "int64", [3], BigInt64Array.of(2n ** 63n - 1n, 2n ** 53n + 1n, -42n)),
        tensor(
          "causal_mask",
          "bool",
          [32, 32],
          Uint8Array.from({ length: 1024 }, (_, i) => Number(i % 32 <= i / 32)),
        ),
        floats("epsilon", [], () => 0.001),
        floats("empty_cache", [0, 64], () => 0),
      ],
      sparseInitializer: [sparse("adjacency", [600, 600], edges)],
      node: [
        ...projection.node,
        node("Add", "/embed/Add", ["tokens", "position_encoding"]),
        node("Gemm", "/project/Gemm", ["/embed/Add_output", "projection", "projection.bias"]),
      ],
      input: [valueInfo("tokens", [256, WIDTH])],
      output: [valueInfo("/project/Gemm_output", [256, WIDTH])],
    },
    { description: "One tensor of each kind. Select any of them to see its values." },
  );
}

/**
 * Attention layers as PyTorch saves them, and as an exporter writes them: transposed, under numbered names, and
 * with Q, K and V in one matrix. One weight of the export comes from an earlier step of training.
 */
function checkpointAndExport() {
  const layers = Array.from({ length: LAYERS }, (_, layer) => {
    const [path, random] = [`/layers.${layer}/attention`, noise(layer + 200)];
    const matrices = ["query", "key", "value", "output"].map((name, at) => ({
      name,
      values: weights(20 + 4 * layer + at, ATTENTION_WIDTH),
    }));
    /** Matrices side by side, each transposed, from the one at `first` on. */
    const joined = (/** @type {number} */ first, /** @type {number} */ count) => (/** @type {number} */ i) => {
      const [row, column] = [Math.floor(i / (count * ATTENTION_WIDTH)), i % (count * ATTENTION_WIDTH)];
      return (
        matrices[first + Math.floor(column / ATTENTION_WIDTH)]?.values[
          (column % ATTENTION_WIDTH) * ATTENTION_WIDTH + row
        ] ?? 0
      );
    };
    const [fused, output] = [`onnx::MatMul_${100 + 2 * layer}`, `onnx::MatMul_${101 + 2 * layer}`];
    return {
      saved: matrices.map(({ name, values }) => [
        `layers.${layer}.attention.${name}.weight`,
        { shape: [ATTENTION_WIDTH, ATTENTION_WIDTH], values },
      ]),
      initializer: [
        floats(fused, [ATTENTION_WIDTH, 3 * ATTENTION_WIDTH], joined(0, 3)),
        floats(
          output,
          [ATTENTION_WIDTH, ATTENTION_WIDTH],
          (i) => joined(3, 1)(i) + (layer === 2 ? 0.006 * random() : 0),
        ),
      ],
      node: [
        node("MatMul", `${path}/qkv/MatMul`, [
          layer === 0 ? "tokens" : `/layers.${layer - 1}/attention/output/MatMul_output`,
          fused,
        ]),
        node(
          "MultiHeadAttention",
          `${path}/Attention`,
          [`${path}/qkv/MatMul_output`],
          { num_heads: 4 },
          "com.microsoft",
        ),
        node("MatMul", `${path}/output/MatMul`, [`${path}/Attention_output`, output]),
      ],
    };
  });
  return {
    checkpoint: encodeSafetensors(Object.fromEntries(layers.flatMap((layer) => layer.saved))),
    exported: encodeModel({
      initializer: layers.flatMap((layer) => layer.initializer),
      node: layers.flatMap((layer) => layer.node),
      input: [valueInfo("tokens", ["batch", "length", ATTENTION_WIDTH])],
      output: [valueInfo(`/layers.${LAYERS - 1}/attention/output/MatMul_output`, ["batch", "length", ATTENTION_WIDTH])],
    }),
  };
}

/** A language model in llama.cpp's names, in a mix of types. One block of one weight has a NaN scale. */
function languageModel() {
  /** @type {Parameters<typeof encodeGguf>[0]} */
  const tensors = [{ name: "token_embd.weight", type: "Q8_0", shape: [WIDTH, WIDTH], values: weights(50) }];
  for (let layer = 0; layer < 2; layer++) {
    const random = noise(60 + layer);
    const gains = Float32Array.from({ length: WIDTH }, () => 1 + 0.1 * random());
    tensors.push({ name: `blk.${layer}.attn_norm.weight`, type: "F32", shape: [WIDTH], values: gains });
    for (const module of ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_up", "ffn_down"]) {
      const type = module === "ffn_down" ? "Q8_0" : "Q4_0";
      const values = weights(70 + tensors.length);
      if (layer === 1 && module === "ffn_up") values[37 * WIDTH + 70] = NaN;
      tensors.push({ name: `blk.${layer}.${module}.weight`, type, shape: [WIDTH, WIDTH], values });
    }
  }
  return encodeGguf(tensors, { "general.name": "A sample with random weights", "general.architecture": "llama" });
}

/** What makes each file, by its name. */
export const SAMPLE_MODELS = {
  "tour.onnx": tour,
  "float.onnx": () => network({}),
  "quantized.onnx": () => network({ isQuantized: true }),
  "nan.onnx": () => network({ hasNan: true }),
  "model.gguf": languageModel,
  "checkpoint.safetensors": () => checkpointAndExport().checkpoint,
  "export.onnx": () => checkpointAndExport().exported,
};
