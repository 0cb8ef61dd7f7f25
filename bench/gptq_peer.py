"""Our calibration's method in NumPy, on one thread: `gptq_peer.py FOLDER`.

FOLDER has inputs.json, and the float32 files that it names. Prints the CPU seconds and the SQNR of the layers' results.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"

import json
import sys
import time
from pathlib import Path

import numpy as np

BLOCK = 32
# Errors reach the rows of later batches in one product, as in the paper.
BATCH = 128


def factor(x: np.ndarray):
    rows, channels = x.shape
    moments = x.T @ x
    moments /= np.median(np.diag(moments))
    diagonal = np.diag(moments)
    diagonal = 1.001 * diagonal + 0.5 * channels / rows * np.sqrt(diagonal) + 0.01 + 64 / rows
    np.fill_diagonal(moments, diagonal)
    order = np.argsort(diagonal)
    upper = np.linalg.cholesky(moments[np.ix_(order, order)]).T
    importance = np.empty(channels, np.float32)
    importance[order] = np.diag(upper) ** 2
    return order, importance, np.ascontiguousarray(upper / np.diag(upper)[:, None])


def levels(block: np.ndarray, importance: np.ndarray):
    low, high = np.minimum(block.min(0), 0), np.maximum(block.max(0), 0)
    explained, scale, zero_point = np.zeros((3, block.shape[1]), np.float32)
    for span in np.arange(14, 18, 0.5, dtype=np.float32):
        steps = span / (high - low)
        offset = np.clip(np.rint(7.5 - (low + high) / 2 * steps), 0, 15)
        codes = np.minimum(np.maximum(np.rint(block * steps), -offset), 15 - offset)
        products = importance @ (codes * block)
        fitted = products / (importance @ (codes * codes))
        is_better = fitted * products > explained
        explained = np.maximum(explained, fitted * products)
        scale, zero_point = np.where(is_better, fitted, scale), np.where(is_better, offset, zero_point)
    return scale.astype(np.float16).astype(np.float32), zero_point


def round_weight(weight: np.ndarray, order: np.ndarray, importance: np.ndarray, feedback: np.ndarray):
    found = [levels(weight[k : k + BLOCK], importance[k : k + BLOCK]) for k in range(0, len(weight), BLOCK)]
    errors, codes = np.empty_like(weight), np.empty(weight.shape, np.uint8)
    for end in range(len(weight), 0, -BATCH):
        start = max(0, end - BATCH)
        targets = weight[order[start:end]] + feedback[start:end, end:] @ errors[end:]
        for place in reversed(range(start, end)):
            channel = order[place]
            scale, zero_point = found[channel // BLOCK]
            target = targets[place - start] + feedback[place, place + 1 : end] @ errors[place + 1 : end]
            codes[channel] = code = np.minimum(np.maximum(np.rint(target / scale) + zero_point, 0), 15)
            errors[place] = weight[channel] - (code - zero_point) * scale
    return np.ascontiguousarray((codes[0::2] | codes[1::2] << 4).T), errors


folder, seconds, ratios = Path(sys.argv[1]), 0.0, []
for shared in json.loads((folder / "inputs.json").read_text()):
    x = np.fromfile(folder / shared["name"], np.float32).reshape(-1, shared["channels"])
    weights = [np.fromfile(folder / name, np.float32).reshape(shared["channels"], -1) for name in shared["weights"]]
    start = time.process_time()
    order, importance, feedback = factor(x)
    results = [round_weight(weight, order, importance, feedback) for weight in weights]
    seconds += time.process_time() - start
    for weight, (_, errors) in zip(weights, results):
        ratios.append(10 * np.log10(np.sum((x @ weight) ** 2) / np.sum((x[:, order] @ errors) ** 2)))
print(seconds, np.mean(ratios))
