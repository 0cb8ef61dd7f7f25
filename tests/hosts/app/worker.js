import * as api from "onnx-tensors";
import * as small from "onnx-tensors/tensor";
import { makeFeeds } from "onnx-tensors/run";
import { rewrite } from "onnx-tensors/write";
import { checkInBrowser } from "./check.js";

checkInBrowser({ ...api, ...small, rewrite, makeFeeds }).then((result) => postMessage(result));
