"""Prints, for each quantized weight, a digest of float32(q - zero_point) * scale and its SQNR against the original.

It knows a weight by the suffix that onnxruntime gives it, where the package goes by the graph alone.
"""

import hashlib
import json
import re
import sys

import numpy as np
import onnx
from onnx import numpy_helper


def load(path):
    graph = onnx.load(path).graph
    return graph, {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}


_, originals = load(sys.argv[1])
graph, stored = load(sys.argv[2])
consumers = {}
for node in graph.node:
    for name in node.input:
        consumers.setdefault(name, []).append(node)


def attribute(node, name, default=None):
    return next((found.i for found in node.attribute if found.name == name), default)


def nibbles(packed):
    return np.stack([packed & 15, packed >> 4], axis=-1).reshape(len(packed), -1).astype(np.int32)


def blocked(node):
    codes, scales, zeros = (stored[name] for name in node.input[1:4])
    rows, columns, size = (attribute(node, name) for name in ("N", "K", "block_size"))
    spread = lambda blocks: np.repeat(blocks.reshape(rows, -1), size, axis=1)[:, :columns]
    return (nibbles(codes)[:, :columns] - spread(nibbles(zeros.reshape(rows, -1)))).astype(np.float32) * spread(scales)


def next_of(name, op_type):
    return next((node for node in consumers[name] if node.op_type == op_type), None)


def parameters(name, node):
    """The names of the scale and the zero point, and their axis."""
    if node.op_type == "Gather":
        return *next_of(node.output[0], "DequantizeLinear").input[1:], 0
    if node.op_type == "DequantizeLinear":
        return *node.input[1:], attribute(node, "axis", 1)
    if node.op_type == "DynamicQuantizeLSTM":
        return *(node.input[8:10] if node.input[1] == name else node.input[10:12]), 0
    total = (next_of(node.output[0], "Add") or node).output[0]
    product = next_of(next_of(total, "Cast").output[0], "Mul")
    scales = next(maker for maker in graph.node if maker.op_type == "Mul" and maker.output[0] in product.input)
    return next(name for name in scales.input if name in stored), node.input[3], -1


def linear(name, node):
    codes = stored[name]
    scale, zero, axis = parameters(name, node)
    along = lambda values: values.reshape([-1 if i == axis % codes.ndim else 1 for i in range(codes.ndim)] or ())
    return (codes.astype(np.int32) - along(stored[zero])).astype(np.float32) * along(stored[scale])


def rounded(values, quantizer):
    scale, zero = (stored[name] for name in quantizer.input[1:])
    limits = np.iinfo(zero.dtype)
    codes = np.clip(np.rint(values / scale) + zero, limits.min, limits.max)
    return (codes.astype(np.int32) - zero).astype(np.float32) * scale


def sqnr(original, real):
    original = original.astype(np.float64)
    return 10 * np.log10(np.sum(original**2) / np.sum((original - real) ** 2))


weights = {}
for name in stored:
    stem = re.sub(r"_(quantized|Q4)$", "", name)
    if stem == name:
        continue
    node = consumers[name][0]
    real = blocked(node) if node.op_type == "MatMulNBits" else linear(name, node)
    stem = stem if stem in originals else re.sub(r"_\d+$", "", stem)
    weights[name] = {"digest": hashlib.sha256(real.tobytes()).hexdigest()}
    if stem in originals:
        # A wrong layout shows as about -3 dB, so the better one is the true one.
        layouts = [real, real.swapaxes(-1, -2)] if real.ndim > 1 else [real]
        figures = [sqnr(originals[stem], layout) for layout in layouts if layout.shape == originals[stem].shape]
        weights[name] |= {"original": stem, "sqnrDb": max(figures)}
# The static quantizer leaves a float Constant as it is, and rounds it at run time.
for node in graph.node:
    users = consumers.get(node.output[0], [])
    if node.op_type == "Constant" and {user.op_type for user in users} == {"QuantizeLinear"}:
        real = rounded(numpy_helper.to_array(node.attribute[0].t), users[0])
        weights[node.output[0]] = {"digest": hashlib.sha256(real.tobytes()).hexdigest()}
print(json.dumps(weights))
