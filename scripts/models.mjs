// Real models from huggingface.co, downloaded once into an ignored folder.
import fs from "node:fs";
import path from "node:path";
import { pipeline } from "node:stream/promises";
import { root } from "./tools.mjs";

export const modelFolder = path.join(root, ".cache", "models");

const MODELS = {
  minilm: ["Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"],
  "minilm-quantized": ["Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"],
  "minilm-tokenizer": ["Xenova/all-MiniLM-L6-v2", "tokenizer.json"],
  kokoro: ["onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"],
  "kokoro-quantized": ["onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model_quantized.onnx"],
};

/**
 * @param {keyof typeof MODELS} name
 * @returns {Promise<string>} its path
 */
export async function ensureModel(name) {
  const [repository = "", file = ""] = MODELS[name];
  const place = path.join(modelFolder, repository, file);
  if (fs.existsSync(place)) return place;
  const url = `https://huggingface.co/${repository}/resolve/main/${file}`;
  console.error(`Downloading ${url}`);
  const response = await fetch(url);
  if (!response.ok || !response.body) throw new Error(`${url} answered HTTP ${response.status}.`);
  fs.mkdirSync(path.dirname(place), { recursive: true });
  await pipeline(response.body, fs.createWriteStream(`${place}.part`));
  fs.renameSync(`${place}.part`, place);
  return place;
}
