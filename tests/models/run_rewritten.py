"""Checks models and runs them in onnxruntime: `run_rewritten.py graphs|minilm|kokoro ...`.

Each prints a figure for every model after the first, which is their original.
"""

import json
import re
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

SENTENCES = [
    "The ferry leaves the harbour at a quarter past six.",
    "How do I reset the password of my router?",
    "Photosynthesis turns light, water and carbon dioxide into sugar.",
    "She sold her shares a week before the merger was announced.",
    "Two dogs are chasing a ball across the frozen lake.",
    "A binary search halves the remaining range at each step.",
    "The soup needs more salt, and a little lemon.",
    "After the treaty of 1648, the borders of the empire changed very little for a century.",
    "Thanks!",
    "Patients who took the drug reported fewer headaches than those given a placebo.",
    "Is it cheaper to rent or to buy a flat in Lisbon?",
    "The goalkeeper saved two penalties in the final.",
]

onnxruntime.set_default_logger_severity(3)


def load(path: str, is_strict: bool = True) -> onnxruntime.InferenceSession:
    onnx.checker.check_model(path, full_check=is_strict)
    return onnxruntime.InferenceSession(path)


def sqnr_db(reference: np.ndarray, candidate: np.ndarray) -> float:
    assert reference.shape == candidate.shape and reference.dtype == candidate.dtype
    reference, candidate = reference.astype(np.float64), candidate.astype(np.float64)
    return float(10 * np.log10(max(np.sum(reference**2), 1e-100) / max(np.sum((reference - candidate) ** 2), 1e-300)))


def graphs(*folders: str) -> list[dict[str, float]]:
    """The worst output of each model in a folder, against that of its original.onnx."""
    figures = []
    for folder in map(Path, folders):
        feeds = {path.stem: numpy_helper.to_array(onnx.load_tensor(path)) for path in folder.glob("*.pb")}
        # Shape inference knows no operator that takes a sparse tensor.
        is_strict = not onnx.load(folder / "original.onnx", load_external_data=False).graph.sparse_initializer
        outputs = {path.stem: load(str(path), is_strict).run(None, feeds) for path in folder.glob("*.onnx")}
        expected = outputs.pop("original")
        figures.append({name: min(map(sqnr_db, expected, found)) for name, found in outputs.items()})
    return figures


def minilm(tokenizer_path: str, *paths: str) -> list[float]:
    """The mean cosine of sentence embeddings."""
    vocabulary = json.loads(Path(tokenizer_path).read_text("utf-8"))["model"]["vocab"]

    def word_pieces(word: str) -> list[str]:
        end = next(end for end in range(len(word), 0, -1) if word[:end] in vocabulary)
        return [word[:end], *(word_pieces("##" + word[end:]) if word[end:] else [])]

    def tokenize(sentence: str) -> np.ndarray:
        pieces = [piece for word in re.findall(r"\w+|\S", sentence.lower()) for piece in word_pieces(word)]
        return np.array([[vocabulary[piece] for piece in ["[CLS]", *pieces, "[SEP]"]]], np.int64)

    sentences = [tokenize(sentence) for sentence in SENTENCES]

    def embed(path: str) -> np.ndarray:
        session = load(path)
        feeds = [{"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids} for ids in sentences]
        means = np.array([session.run(None, each)[0][0].mean(0) for each in feeds], np.float64)
        return means / np.linalg.norm(means, axis=1, keepdims=True)

    original, *others = map(embed, paths)
    return [float((original * other).sum(1).mean()) for other in others]


def kokoro(*paths: str) -> list[float]:
    """The loudness of its speech, against the original's. The samples themselves differ in phase."""
    feeds = {
        "input_ids": np.array([[0, 50, 83, 54, 156, 57, 135, 16, 65, 156, 87, 158, 54, 46, 0]], np.int64),
        "style": np.random.default_rng(0).normal(0, 0.1, (1, 256)).astype(np.float32),
        "speed": np.ones(1, np.float32),
    }
    original, *others = [float(load(path, False).run(None, feeds)[0].std()) for path in paths]
    return [other / original for other in others]


print(json.dumps({"graphs": graphs, "minilm": minilm, "kokoro": kokoro}[sys.argv[1]](*sys.argv[2:])))
