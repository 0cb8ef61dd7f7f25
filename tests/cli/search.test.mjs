import assert from "node:assert/strict";
import { test } from "node:test";
import { floats, model, node } from "../support/onnx.mjs";
import { Random } from "../support/random.mjs";
import { json, project, results } from "./support.mjs";

const NAMES = [
  "layers.3.attn.o_proj",
  "layers.3.attn.audio_proj",
  "layers.3.cross_attn.o_proj",
  "layers.4.mlp.down_proj",
  "layers.14.mlp.down_proj",
  "stages.0.layers.1.fc4",
  "stages.4.layers.0.conv",
  "layer4.0.conv1",
];
const random = new Random("search");
project.write(
  "named.onnx",
  model({
    tensors: NAMES.map((name) => floats(`${name}.weight`, [64, 64], random.floats(4096))),
    nodes: NAMES.map((name, i) => node("MatMul", ["x", `${name}.weight`], ["abcdefgh"[i]])),
  }),
);

test("a number belongs to the word before it, a dotted pattern is a path, and a suffix is a format", async () => {
  await results("convert named.onnx -o named_q4.onnx --weights int4 --set conv1=int8");
  const expectations = {
    "layer 4": [3, 7],
    "layer 4 down_proj": [3],
    "down_proj 4": [3],
    "layer 3 o_proj": [0, 2],
    "attn.o_proj": [0],
    "stages.0": [5],
    "layers[0]": [6],
    4: [3, 5, 6, 7],
    int4: [0, 1, 2, 3, 4, 5, 6],
    int8: [7],
  };
  const check = async ([filter, expected]) => {
    const { tensors } = await json(["ls", "named_q4.onnx", "--role", "weight", "--filter", filter]);
    const found = tensors.map(({ name }) => NAMES.indexOf(name.replace(/\.weight.*/, "")));
    assert.deepEqual(found, expected, filter);
  };
  await Promise.all(Object.entries(expectations).map(check));
});
