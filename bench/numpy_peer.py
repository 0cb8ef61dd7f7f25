"""NumPy as a peer. Loads two models, then runs the job named on each line of standard input."""

import json
import re
import sys
from collections.abc import Callable

import numpy as np
import numpy.typing as npt
import onnx
from onnx import numpy_helper

Arrays = dict[str, npt.NDArray[np.generic]]


def load(path: str) -> tuple[onnx.GraphProto, Arrays]:
    graph = onnx.load(path).graph
    return graph, {tensor.name: numpy_helper.to_array(tensor).copy() for tensor in graph.initializer}


float_graph, reference = load(sys.argv[1])
quantized_graph, candidate = load(sys.argv[2])
gemm_weights = {node.input[1] for node in float_graph.node if node.op_type == "Gemm"}


def stats() -> dict[str, float]:
    figures = {name: (a.min(), a.max(), a.mean(), a.std()) for name, a in reference.items() if a.size}
    return {name: float(four[3]) for name, four in figures.items()}


def stats_by_axis(axis: int) -> dict[str, float]:
    """The first channel's standard deviation stands for each tensor's figures."""
    found = {}
    for name, a in reference.items():
        if a.ndim > 1 and a.size:
            others = tuple(i for i in range(a.ndim) if i != axis % a.ndim)
            found[name] = float((a.min(others), a.max(others), a.mean(others), a.std(others))[3][0])
    return found


def zero_points() -> dict[str, str]:
    """Quantizers share zero points, so only the graph tells which is whose."""
    inputs = {"MatMulInteger": [(1, 3)], "ConvInteger": [(1, 3)], "DynamicQuantizeLSTM": [(1, 9), (2, 11)]}
    found = {n.input[w]: n.input[z] for n in quantized_graph.node for w, z in inputs.get(n.op_type, [])}
    gathered = {node.output[0]: node.input[0] for node in quantized_graph.node if node.op_type == "Gather"}
    for node in quantized_graph.node:
        if node.op_type == "DequantizeLinear" and node.input[0] in gathered:
            found[gathered[node.input[0]]] = node.input[2]
    return {name: zero for name, zero in found.items() if name in candidate}


zeros = zero_points()


def real_values(name: str) -> tuple[str, npt.NDArray[np.generic]]:
    """The name of a quantized weight's original, and the weight in that one's layout."""
    stem, codes = name.removesuffix("_quantized"), candidate[name]
    scale, zero = candidate[f"{stem}_scale"], candidate[zeros[name]]
    is_lstm = codes.ndim == 3 and scale.shape == codes.shape[:1]
    if is_lstm:
        scale, zero = scale[:, None, None], zero[:, None, None]
    values = (codes.astype(np.float32) - zero.astype(np.float32)) * scale
    original = stem if stem in reference else re.sub(r"_\d+$", "", stem)
    return original, values.swapaxes(-1, -2) if is_lstm or original in gemm_weights else values


def compare() -> dict[str, float]:
    """Works in float32, which is NumPy at its fastest. The package sums in float64."""
    sqnrs = {}
    for name in candidate:
        original, values = real_values(name) if name in zeros else (name, candidate[name])
        if original not in reference or not values.size or values.dtype != np.float32:
            continue
        a, b = reference[original].ravel(), values.ravel()
        error = a - b
        signal, noise = float(a @ a), float(error @ error)
        _ = np.abs(error).max(), np.sqrt(noise / a.size), float(a @ b) / (np.sqrt(signal * float(b @ b)) or 1)
        if noise:
            sqnrs[name] = 10 * float(np.log10(signal / noise))
    return sqnrs


# A few constants are near the largest float32, and their squares overflow.
np.seterr(over="ignore", invalid="ignore")
JOBS: dict[str, Callable[[], dict[str, float]]] = {
    "stats": stats,
    "axis0": lambda: stats_by_axis(0),
    "axis1": lambda: stats_by_axis(1),
    "compare": compare,
}
for line in sys.stdin:
    print(json.dumps(JOBS[line.strip()]()), flush=True)
