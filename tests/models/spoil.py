"""spoil.py MODEL OUTPUT: shuffles the rows of one large weight in the middle of a graph, and prints its name."""

import json
import sys

import numpy as np
import onnx
from onnx import numpy_helper

model = onnx.load(sys.argv[1])
tensors = {tensor.name: tensor for tensor in model.graph.initializer}
used = [tensors[name] for node in model.graph.node for name in node.input if name in tensors]
large = [tensor for tensor in used if len(tensor.dims) > 1 and np.prod(tensor.dims) > 2000]
victim = large[len(large) // 2]
values = numpy_helper.to_array(victim)
shuffled = np.random.default_rng(0).permutation(values.reshape(-1, values.shape[-1])).reshape(values.shape)
victim.CopyFrom(numpy_helper.from_array(shuffled, victim.name))
onnx.save(model, sys.argv[2])
print(json.dumps(victim.name))
