// What Python's onnx, onnxruntime and NumPy gave, as `tests/fixtures/make_*.py` recorded it.
import fs from "node:fs";

export const fixture = (name) => JSON.parse(fs.readFileSync(new URL(`../fixtures/${name}.json`, import.meta.url)));

export const fromBase64 = (text, Values = Uint8Array) => new Values(new Uint8Array(Buffer.from(text, "base64")).buffer);
