"""Prints a digest of every initializer of a model, and of each gathered table as onnxruntime dequantizes it."""

import hashlib
import json
import sys

import onnx
import onnxruntime
from onnx import helper, numpy_helper

graph = onnx.load(sys.argv[1]).graph
tensors = {tensor.name: tensor for tensor in graph.initializer}
makers = {name: node for node in graph.node for name in node.output}


def describe(array):
    return {"dtype": array.dtype.name, "shape": array.shape, "digest": hashlib.sha256(array.tobytes()).hexdigest()}


def dequantized(inputs):
    node = helper.make_node("DequantizeLinear", inputs, ["y"])
    output = helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)
    alone = helper.make_graph([node], "graph", [], [output], [tensors[name] for name in inputs])
    model = helper.make_model(alone, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, {})[0]


tables = []
for node in graph.node:
    if node.op_type == "DequantizeLinear" and makers[node.input[0]].op_type == "Gather":
        inputs = [makers[node.input[0]].input[0], *node.input[1:]]
        tables.append({"inputs": inputs, "digest": describe(dequantized(inputs))["digest"]})
initializers = {name: describe(numpy_helper.to_array(tensor)) for name, tensor in tensors.items()}
print(json.dumps({"initializers": initializers, "tables": tables}))
