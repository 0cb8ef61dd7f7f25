// A server that fails at random gives only right values or a TensorError.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { openModel, TensorError } from "onnx-tensors";
import { sameValues } from "../support/assertions.mjs";
import { external, floats, model } from "../support/onnx.mjs";
import { join } from "../support/protobuf.mjs";
import { Random } from "../support/random.mjs";
import { sliceOf } from "../support/reference.mjs";
import { rangeOf, sendBytes, sendWhole, startServer } from "../support/server.mjs";

const SHAPE = [6, 10_000];
const NAMES = ["a", "b", "c", "d", "e", "f"];

/** Half of the tensors are in a side file. Every version has the same sizes, but other values and offsets. */
function makeVersion(version) {
  const random = new Random(`version ${version}`);
  const values = Object.fromEntries(NAMES.map((name) => [name, random.floats(60_000, version, version + 1)]));
  const order = version % 2 ? NAMES : NAMES.toReversed();
  const outside = order.slice(3);
  const tensors = [
    ...order.slice(0, 3).map((name) => floats(name, SHAPE, values[name])),
    ...outside.map((name, i) => external(name, "float32", SHAPE, { location: "w.bin", offset: 240_000 * i })),
  ];
  const properties = { tensors: [floats("version", [1], [version]), ...tensors] };
  return { values, "/m.onnx": model(properties), "/w.bin": join(outside.map((name) => values[name])) };
}
const VERSIONS = [0, 1, 2, 3].map(makeVersion);

function faultyServer(random) {
  let version = 0;
  return (request, response) => {
    if (random.int(0, 24) === 0) version = Math.min(version + 1, VERSIONS.length - 1);
    const [bytes, headers] = [VERSIONS[version][request.url], { etag: `"${version}"` }];
    const [start, wanted] = rangeOf(request, bytes.length) ?? [0, bytes.length];
    const body = bytes.subarray(start, wanted);
    const range = { ...headers, "content-range": `bytes ${start}-${start + body.length - 1}/${bytes.length}` };
    const sendPart = (then) =>
      response
        .writeHead(206, { ...range, "content-length": body.length })
        .write(body.subarray(0, random.int(0, body.length - 1)), then);
    const faults = [
      () => response.destroy(),
      () => sendPart(() => response.destroy()),
      () => undefined,
      () => sendPart(),
      () => response.writeHead(429).end(),
      () => response.writeHead(503).end(),
      () => response.writeHead(206, range).end(body.subarray(1)),
      () => response.writeHead(206, range).end(join(10, body)),
      () => sendBytes(request, response, bytes, { headers, most: random.int(20_000, 90_000) }),
      () => (random.int(0, 3) ? response.destroy() : sendWhole(response, bytes, headers)),
    ];
    if (random.int(0, 3) === 0) random.pick(faults)();
    else sendBytes(request, response, bytes, { headers });
  };
}

/** Runs some calls at once, and gives how many succeeded. */
async function exercise(opened, random, expected) {
  const calls = random.list(3, async () => {
    const [name, slice] = [random.pick(NAMES), random.pick([undefined, random.slice(SHAPE)])];
    const { values } = sliceOf(expected[name], SHAPE, slice);
    const kind = random.int(0, 3);
    if (kind === 0) assert.deepEqual(await opened.validate({ values: true }), []);
    else if (kind === 1)
      assert.equal(
        (await opened.stats(name)).max,
        expected[name].reduce((a, b) => Math.max(a, b)),
      );
    else sameValues(await opened.readFloat32(name, { slice }), values, name);
  });
  const outcomes = await Promise.allSettled(calls);
  for (const { reason } of outcomes) if (reason) checkFailure(reason);
  return outcomes.filter(({ reason }) => !reason).length;
}

function checkFailure(error) {
  if (!(error instanceof TensorError) || !["IO", "EXTERNAL_DATA"].includes(error.code)) throw error;
}

describe("a server that resets, stalls, refuses, garbles and changes its files at random", () => {
  test("gives only right values or a TensorError", async (t) => {
    const runs = Array.from({ length: 24 }, async (_, seed) => {
      const { url } = await startServer(t, faultyServer(new Random(`server ${seed}`)));
      const random = new Random(`calls ${seed}`);
      const opened = await openModel(`${url}m.onnx`, { stallMs: 500 }).catch(checkFailure);
      if (!opened) return 0;
      const { values } = VERSIONS[(await opened.readFloat32("version"))[0]];
      let successes = 0;
      for (let round = 0; round < 3; round++) successes += await exercise(opened, random, values);
      await opened.close();
      return successes;
    });
    const successes = (await Promise.all(runs)).reduce((a, b) => a + b);
    t.diagnostic(`${successes} of ${24 * 9} calls succeeded`);
    assert.ok(successes > 24 && successes < 24 * 9);
  });
});
