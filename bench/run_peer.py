"""run_peer.py REFERENCE CANDIDATE: compares all activations, with onnxruntime and NumPy, for each line of token ids."""

import json
import sys
import time

import numpy as np
import onnx
import onnxruntime


def exposed(path):
    model, options = onnx.load(path), onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    names = [name for node in model.graph.node for name in node.output]
    declared = {output.name for output in model.graph.output}
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names if name not in declared)
    return names, onnxruntime.InferenceSession(model.SerializeToString(), options)


def compare(samples):
    (left_names, left), (right_names, right) = exposed(sys.argv[1]), exposed(sys.argv[2])
    names = sorted(set(left_names) & set(right_names))
    sums = np.zeros((len(names), 5))
    for sample in samples:
        ids = np.array([sample])
        feeds = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        for row, a, b in zip(sums, left.run(names, feeds), right.run(names, feeds)):
            # In float32, which is quicker than the float64 that we sum in.
            a, b = np.ravel(a).astype(np.float32, copy=False), np.ravel(b).astype(np.float32, copy=False)
            error = a - b
            row[:4] += a @ a, error @ error, b @ b, a @ b
            row[4] = max(row[4], np.abs(error).max(initial=0))
    return dict(zip(names, 10 * np.log10(sums[:, 0] / sums[:, 1])))


np.seterr(all="ignore")
for line in sys.stdin:
    start = time.perf_counter()
    sqnrs = compare(json.loads(line))
    milliseconds = 1000 * (time.perf_counter() - start)
    print(json.dumps({"milliseconds": milliseconds, "count": len(sqnrs), "sqnrDb": sqnrs["last_hidden_state"]}), flush=True)
