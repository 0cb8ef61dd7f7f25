// A model for tests of sources: its two weights are too large to be fetched while it opens.
import { openModel } from "onnx-tensors";
import { sameValues } from "./assertions.mjs";
import { floats, model } from "./onnx.mjs";
import { Random } from "./random.mjs";
import { sendBytes, startServer } from "./server.mjs";

const random = new Random("sample");

export const SAMPLE_VALUES = { a: random.floats(100_000), b: random.floats(100_000) };
export const SAMPLE = model({
  tensors: Object.entries(SAMPLE_VALUES).map(([name, values]) => floats(name, [100, 1000], values)),
});

export async function checkSample(opened) {
  for (const [name, values] of Object.entries(SAMPLE_VALUES)) sameValues(await opened.readFloat32(name), values, name);
}

export const sendSample = (request, response) => sendBytes(request, response, SAMPLE);

/** Opens the sample from a good server that sends `headers`, and from then on answers by `later`. */
export async function openSampleThen(t, later, headers, options) {
  let reply = (request, response) => sendBytes(request, response, SAMPLE, { headers });
  const { url, requests } = await startServer(t, (request, response) => reply(request, response, requests.length));
  const opened = await openModel(`${url}model.onnx`, options);
  [reply, requests.length] = [later, 0];
  return { opened, requests };
}
