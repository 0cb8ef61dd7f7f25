import * as api from "onnx-tensors";
import { rewrite } from "onnx-tensors/write";
import { checkInBrowser } from "./check.js";

checkInBrowser({ ...api, rewrite }).then((result) => postMessage(result));
