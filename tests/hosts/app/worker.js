import * as api from "onnx-tensors";
import * as small from "onnx-tensors/tensor";
import { rewrite } from "onnx-tensors/write";
import { checkInBrowser } from "./check.js";

checkInBrowser({ ...api, ...small, rewrite }).then((result) => postMessage(result));
