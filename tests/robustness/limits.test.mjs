import assert from "node:assert/strict";
import { test } from "node:test";
import { openModel, parseTensor, Tensor } from "onnx-tensors";
import { capped } from "./capped.mjs";
import { ofRank, withName, withScaleLevels, withSubgraphs } from "./limit-cases.mjs";

const REFUSALS = {
  "the rank of a tensor": ["TOO_LARGE", /limit.* 254/],
  "the rank of a shape": ["TOO_LARGE", /limit.* 254/],
  "a rank of millions": ["TOO_LARGE", /limit.* 254/],
  "nested subgraphs": ["MALFORMED", /limit of 100\b/],
  "nested groups": ["MALFORMED", /limit of 100\b/],
  "the number of tensors": ["TOO_LARGE", /limit of 1000000 tensors/],
  "the length of a name": ["TOO_LARGE", /limit of 1048576/],
  "metadata in one text": ["TOO_LARGE", /metadata.*limit of 512 MiB/],
  "metadata in many messages": ["TOO_LARGE", /metadata.*limit of 512 MiB/],
  "the levels of quantized scales": ["INVALID_QUANTIZATION", /more than 4 levels/],
  "the bins of a histogram": ["TOO_LARGE", /limit is 1048576/],
  "the cells of an overview": ["TOO_LARGE", /limit of 16777216 cells/],
  "the zeros that statistics visit": ["TOO_LARGE", /zeros.*limit of 67108864/],
  "the zeros that a comparison visits": ["TOO_LARGE", /zeros.*limit of 139264/],
  "the size of a read": ["TOO_LARGE", /limit of 2145386496/],
  "the size of a dense copy": ["TOO_LARGE", /limit of 2145386496/],
  "the size of a tensor's strings": ["TOO_LARGE", /limit of 2145386496/],
};

for (const [name, [code, message]] of Object.entries(REFUSALS)) {
  test(`past the limit on ${name}, the refusal names it and takes little memory`, async () => {
    const { error, grown } = await capped("limit-cases.mjs", name);
    assert.equal(error?.code, code, error?.message);
    assert.match(error.message, message);
    assert.ok(grown < 200, `It took ${grown} MB.`);
  });
}

test("what lies just within a limit is read", async () => {
  assert.equal(parseTensor(ofRank(254)).shape.length, 254);
  assert.equal((await openModel(withName(2 ** 20))).tensors[0].name.length, 2 ** 20);
  assert.equal((await openModel(withSubgraphs(32))).tensors[0].scope.length, 32);
  assert.deepEqual(await (await openModel(withScaleLevels(4))).readFloat32("w"), Float32Array.of(1));
  assert.equal(Tensor.from([1, 2], [2]).stats({ bins: 2 ** 20 }).histogram.length, 2 ** 20);
});
