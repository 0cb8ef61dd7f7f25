"""The same job as compare-process.mjs, for a float model and its MatMulNBits export, with onnx and NumPy."""

import json
import resource
import sys

import numpy as np
import onnx
from onnx import numpy_helper

reference = {tensor.name: tensor for tensor in onnx.load(sys.argv[1]).graph.initializer}
graph = onnx.load(sys.argv[2]).graph
candidate = {tensor.name: tensor for tensor in graph.initializer}
scales = {node.input[1]: node.input[2] for node in graph.node if node.op_type == "MatMulNBits"}

sqnrs = {}
for name, tensor in candidate.items():
    original = name.removesuffix("_Q4")
    if original not in reference:
        continue
    a, b = numpy_helper.to_array(reference[original]), numpy_helper.to_array(tensor)
    if name in scales:
        codes = np.empty((*b.shape[:2], 2 * b.shape[2]), np.float32)
        codes[..., 0::2], codes[..., 1::2] = b & 15, b >> 4
        codes -= 8
        codes *= numpy_helper.to_array(candidate[scales[name]]).reshape(*b.shape[:2], 1)
        b = codes.reshape(len(b), -1).T
    # In float32, which is NumPy at its fastest. The package sums in float64.
    a, b = a.ravel(), b.ravel()
    error = a - b
    signal, noise = float(a @ a), float(error @ error)
    _ = np.abs(error).max(), np.sqrt(noise / a.size), float(a @ b) / (np.sqrt(signal * float(b @ b)) or 1)
    if noise:
        sqnrs[original] = 10 * float(np.log10(signal / noise))

print(json.dumps({"sqnrs": sqnrs, "kibibytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss}))
