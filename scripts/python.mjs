// The Python that checks against the reference implementations run in. `npm test` needs none.
import path from "node:path";
import { findProgram, output, root, run } from "./tools.mjs";

const PACKAGES = ["onnx>=1.24", "onnxruntime", "onnx-ir", "ml_dtypes", "numpy", "gguf"];

/**
 * The path of a Python with onnx, onnxruntime, onnx-ir, ml_dtypes, NumPy and gguf: `$PYTHON` if that is set,
 * or else that of a virtual environment in an ignored folder, made on first use.
 * @returns {string}
 */
export function ensurePython() {
  if (process.env.PYTHON) return process.env.PYTHON;
  const home = path.join(root, ".cache", "python");
  const python = path.join(home, process.platform === "win32" ? "Scripts/python.exe" : "bin/python");
  if (output(python, ["-c", "import onnx, onnxruntime, onnx_ir, ml_dtypes, numpy, gguf"]) !== undefined) return python;
  const system = findProgram(["python3", "python", "python.exe"]);
  if (!system) throw new Error("Python is missing. Install Python 3.11 or later, or set PYTHON.");
  run(system, ["-m", "venv", home]);
  run(python, ["-m", "pip", "install", "--quiet", ...PACKAGES]);
  return python;
}
