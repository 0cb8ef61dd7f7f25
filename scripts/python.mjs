// The Python that checks against the reference implementations run in. `npm test` needs none.
import path from "node:path";
import { findProgram, output, root, run } from "./tools.mjs";

const PACKAGES = ["onnx>=1.24", "onnxruntime", "onnx-ir", "ml_dtypes", "numpy", "gguf"];
/** What it takes to export published checkpoints. It is several gigabytes. */
export const EXPORTERS = ["torch", "transformers", "timm", "onnxscript", "onnxruntime_genai"];

/**
 * The path of a Python with onnx, onnxruntime, onnx-ir, ml_dtypes, NumPy and gguf: `$PYTHON` if that is set,
 * or else that of a virtual environment in an ignored folder, made on first use.
 * @param {string[]} more further packages, each imported under its own name
 * @returns {string}
 */
export function ensurePython(more = []) {
  if (process.env.PYTHON) return process.env.PYTHON;
  const home = path.join(root, ".cache", "python");
  const python = path.join(home, process.platform === "win32" ? "Scripts/python.exe" : "bin/python");
  const imports = ["onnx, onnxruntime, onnx_ir, ml_dtypes, numpy, gguf", ...more].join(", ");
  if (output(python, ["-c", `import ${imports}`]) !== undefined) return python;
  const system = findProgram(["python3", "python", "python.exe"]);
  if (!system) throw new Error("Python is missing. Install Python 3.11 or later, or set PYTHON.");
  run(system, ["-m", "venv", home]);
  run(python, ["-m", "pip", "install", "--quiet", ...PACKAGES, ...more]);
  return python;
}
