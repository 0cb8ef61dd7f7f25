import * as api from "onnx-tensors";
import { checkInBrowser } from "./check.js";

checkInBrowser(api).then((result) => postMessage(result));
