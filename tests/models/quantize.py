"""Quantizes MiniLM with onnxruntime's own tools: `quantize.py nbits|symmetric|qdq source target`."""

import json
import sys

import numpy as np
import onnx
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer


class Sentences(quantization.CalibrationDataReader):
    def __init__(self):
        self.tokens = iter(np.random.default_rng(0).integers(1000, 20000, (4, 1, 16)))

    def get_next(self):
        ids = next(self.tokens, None)
        if ids is None:
            return None
        return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}


kind, source, target = sys.argv[1:]
if kind != "qdq":
    quantizer = MatMulNBitsQuantizer(onnx.load(source), block_size=32, is_symmetric=kind == "symmetric")
    quantizer.process()
    quantizer.model.save_model_to_file(target)
else:
    model = onnx.version_converter.convert_version(onnx.load(source), 13)
    quantization.quantize_static(model, target, Sentences(), quant_format=quantization.QuantFormat.QDQ, per_channel=True)
print(json.dumps(target))
