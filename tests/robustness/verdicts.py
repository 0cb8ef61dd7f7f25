"""Reads lines of `dense HEX` or `sparse HEX`, and prints for each what Python's onnx makes of it, as JSON."""

import json
import sys

import numpy as np
import onnx
from onnx import checker, numpy_helper


def refusal(action, *args):
    try:
        action(*args)
        return None
    except Exception as error:
        return f"{type(error).__name__}: {error}"[:200]


def describe(tensor):
    array = numpy_helper.to_array(tensor)
    if array.dtype == object:
        return list(array.shape), [text.encode().hex() for text in array.ravel()]
    if array.dtype.kind == "c":
        return list(array.shape), [repr(float(part)) for value in array.ravel() for part in (value.real, value.imag)]
    if "int" in array.dtype.name or array.dtype == bool:
        return list(array.shape), [str(int(value)) for value in array.ravel()]
    return list(array.shape), [repr(float(value)) for value in array.ravel()]


def judge(kind, data):
    message = onnx.TensorProto() if kind == "dense" else onnx.SparseTensorProto()
    if error := refusal(message.ParseFromString, data):
        return {"parser": error}
    values = message if kind == "dense" else message.values
    parts = [message] if kind == "dense" else [message.values, message.indices]
    # A damaged name must not send a reader to the disk.
    if any(part.data_location == onnx.TensorProto.EXTERNAL for part in parts):
        return {"reader": "external data"}
    verdict = {"checker": refusal(checker.check_tensor if kind == "dense" else checker.check_sparse_tensor, message)}
    verdict["reader"] = refusal(lambda: [numpy_helper.to_array(part) for part in parts if part is values or part.ByteSize()])
    if not verdict["reader"]:
        verdict["shape"], verdict["values"] = describe(values)
    return verdict


np.seterr(all="ignore")
for line in sys.stdin:
    kind, _, digits = line.strip().partition(" ")
    print(json.dumps(judge(kind, bytes.fromhex(digits))))
