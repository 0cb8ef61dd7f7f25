// One whole job, as a user would write it: prints each pair's SQNR, and the peak of its own memory.
import { compareModels, openModel } from "onnx-tensors";

const [reference = "", candidate = ""] = process.argv.slice(2);
const { pairs } = await compareModels(await openModel(reference), await openModel(candidate));
const sqnrs = pairs.filter((pair) => pair.sqnrDb < Infinity);
console.log(
  JSON.stringify({
    sqnrs: Object.fromEntries(sqnrs.map((pair) => [pair.reference.name, pair.sqnrDb])),
    kibibytes: process.resourceUsage().maxRSS,
  }),
);
