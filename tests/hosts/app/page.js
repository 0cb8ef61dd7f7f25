import * as api from "onnx-tensors";
import * as small from "onnx-tensors/tensor";
import { makeFeeds } from "onnx-tensors/run";
import { rewrite } from "onnx-tensors/write";
import { checkInBrowser } from "./check.js";

const worker = new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
const inWorker = new Promise((resolve) => {
  worker.onmessage = ({ data }) => resolve(data);
  worker.onerror = (event) => resolve({ message: `The worker failed: ${event.message}` });
});

Promise.all([checkInBrowser({ ...api, ...small, rewrite, makeFeeds }), inWorker]).then(([page, worker]) =>
  fetch(`/report?${encodeURIComponent(JSON.stringify({ page, worker }))}`),
);
