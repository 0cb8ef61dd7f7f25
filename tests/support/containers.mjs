// Small valid GGUF and NumPy files, for fuzzers to start from.
import zlib from "node:zlib";
import { fixture, fromBase64 } from "./fixtures.mjs";
import { BLOCK_TYPES, blocksOf, gguf } from "./gguf.mjs";
import { npy, zipOf } from "./zip.mjs";

const array = (descr, order) =>
  npy(`{'descr': '${descr}', 'fortran_order': ${order}, 'shape': (2, 3), }`, new Uint32Array(12).fill(65));
const ARRAYS = [array("<f4", "False"), array(">i8", "True"), array("<U2", "True"), array("|S3", "False")];

export const CONTAINER_SEEDS = [
  ...Object.entries(BLOCK_TYPES).map(([type, { elements }]) =>
    gguf(
      [
        ["blk.0.attn_q.weight", type, [2, elements], blocksOf(type, 2)],
        ["blk.0.attn_q.scale", "F32", [1], Float32Array.of(2)],
      ],
      { "general.architecture": "llama", "llama.attention.head_count": 1 },
    ),
  ),
  gguf([], { "general.alignment": 8, "split.no": 0, "split.count": 2, tokens: new Array(257).fill("") }),
  fromBase64(fixture("gguf").written),
  ...ARRAYS,
  ...ARRAYS.map((bytes) =>
    zipOf([
      { name: "a.npy", bytes },
      { name: "b.npy", bytes, deflated: zlib.deflateRawSync(bytes) },
    ]),
  ),
  fromBase64(fixture("numpy").zip64),
];
