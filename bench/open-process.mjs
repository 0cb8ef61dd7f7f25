// Opens the model that the argument names, and prints the number of its tensors and the peak memory.
import { openModel } from "onnx-tensors";

const { tensors } = await openModel(process.argv[2] ?? "");
console.log(JSON.stringify({ tensors: tensors.length, kibibytes: process.resourceUsage().maxRSS }));
