"""What shrinking does to a text model's outputs, in Python's onnxruntime.

    quality.py measure TOKENIZER TEXT ORIGINAL OTHER...    the size and the figure of each other model
    quality.py quantize TOKENIZER TEXT ORIGINAL METHOD OUT  onnxruntime's own int4: rtn, hqq, k_quant or gptq

The figure is the KL divergence of logits, or else the cosine of mean embeddings. It needs the package tokenizers, and
hqq and gptq need torch.
"""

import glob
import os
import sys

import numpy as np
import onnx
import onnx.version_converter
import onnxruntime
from tokenizers import Tokenizer

LEAST_VOCABULARY = 10_000


def load(path: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(path, options)


def samples(session: onnxruntime.InferenceSession, tokenizer_path: str, text_path: str) -> list[dict]:
    tokenizer = Tokenizer.from_file(tokenizer_path)
    tokenizer.no_padding()

    def feed(port, ids: np.ndarray) -> np.ndarray:
        if "past" in port.name:
            _, heads, _, size = port.shape
            return np.zeros((1, heads, 0, size if isinstance(size, int) else 64), np.float32)
        known = {"attention_mask": 0 * ids + 1, "token_type_ids": 0 * ids, "position_ids": np.arange(ids.size)[None]}
        return known.get(port.name, ids)

    lines = [np.array([tokenizer.encode(line).ids]) for line in open(text_path, encoding="utf-8").read().splitlines()]
    return [{port.name: feed(port, ids) for port in session.get_inputs()} for ids in lines]


def log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(1, keepdims=True))


def measure(tokenizer: str, text: str, original: str, *others: str) -> None:
    def outputs(session):
        return (session.run([session.get_outputs()[0].name], sample)[0][0] for sample in feeds)

    session = load(original)
    feeds = samples(session, tokenizer, text)
    expected = list(outputs(session))
    has_logits = expected[0].shape[1] >= LEAST_VOCABULARY
    for path in others:
        figures = []
        for reference, found in zip(expected, outputs(load(path))):
            if has_logits:
                reference = log_softmax(reference)
                figures.extend((np.exp(reference) * (reference - log_softmax(found))).sum(1))
            else:
                reference, found = reference.mean(0), found.mean(0)
                figures.append(reference @ found / np.linalg.norm(reference) / np.linalg.norm(found))
        megabytes = sum(map(os.path.getsize, glob.glob(glob.escape(path) + "*"))) / 1e6
        print(f"{path}: {megabytes:.1f} MB, {'KL' if has_logits else 'cosine'} {np.mean(figures):.4f}", flush=True)


def quantize(tokenizer: str, text: str, original: str, method: str, out: str) -> None:
    """In blocks of 32 with zero points. Only rtn takes tables, so it follows each of the others."""
    from onnxruntime.quantization import matmul_nbits_quantizer as nbits

    configs = {
        "hqq": lambda: nbits.HQQWeightOnlyQuantConfig(block_size=32),
        "k_quant": nbits.KQuantWeightOnlyQuantConfig,
        "gptq": lambda: nbits.GPTQWeightOnlyQuantConfig(samples(load(original), tokenizer, text), block_size=32),
    }
    model = onnx.load(original)
    version = next(opset.version for opset in model.opset_import if opset.domain == "")
    if method != "rtn":
        first = nbits.MatMulNBitsQuantizer(original, block_size=32, algo_config=configs[method]())
        first.process()
        model = first.model.model
    # The quantizer raises the opset without converting the nodes.
    if version < 21:
        del model.opset_import[:]
        model.opset_import.extend([onnx.helper.make_opsetid("", version), onnx.helper.make_opsetid("com.microsoft", 1)])
        model = onnx.version_converter.convert_version(model, 21)
    rest = nbits.MatMulNBitsQuantizer(model, block_size=32, op_types_to_quantize=("MatMul", "Gather"))
    rest.process()
    onnx.save(rest.model.model, out)


{"measure": measure, "quantize": quantize}[sys.argv[1]](*sys.argv[2:])
