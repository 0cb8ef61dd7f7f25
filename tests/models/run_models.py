"""run_models.py FOLDER MINILM SMOLLM2: real models with a sample each, faulty versions, and onnxruntime's activations.

For each NAME it writes NAME.onnx, NAME.inputs.npz and NAME.activations.npz, where they are needed and not there yet.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper
from onnxruntime import quantization
from onnxruntime.transformers.float16 import convert_float_to_float16

folder, minilm, smollm2 = map(Path, sys.argv[1:])
folder.mkdir(parents=True, exist_ok=True)
SENTENCE = "The cat sat on the mat, and then it went to sleep for a long time."


def made(name):
    """Runs the function that it decorates, unless the file is there."""

    def make(write):
        if not (folder / name).exists():
            write(folder / f"part-{name}")
            (folder / f"part-{name}").rename(folder / name)

    return make


def tokens(repository):
    from transformers import AutoTokenizer

    return dict(AutoTokenizer.from_pretrained(repository)(SENTENCE, return_tensors="np"))


def sample(name):
    return dict(np.load(folder / f"{name}.inputs.npz"))


def record_activations(name, source, in_float32=False):
    @made(f"{name}.activations.npz")
    def _(target):
        model, options = onnx.load(source), onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        for attribute in (attribute for node in model.graph.node for attribute in node.attribute):
            if in_float32 and attribute.name == "accuracy_level":
                attribute.i = 1
        declared = {output.name for output in model.graph.output}
        names = [name for node in model.graph.node for name in node.output if name]
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names if name not in declared)
        values = onnxruntime.InferenceSession(model.SerializeToString(), options).run(names, sample(name.split("-")[0]))
        np.savez(target, **dict(zip(names, values)))


def export(model, name, target):
    import torch

    feeds = sample(name)
    arguments = tuple(map(torch.from_numpy, feeds.values()))
    torch.onnx.export(model, arguments, target, input_names=list(feeds), output_names=["output"], opset_version=14, dynamo=False)


def with_operator(node_name, operator, target):
    model = onnx.load(minilm)
    [node] = [node for node in model.graph.node if node.name == node_name]
    node.op_type = operator
    onnx.save(model, target)


made("minilm.inputs.npz")(lambda target: np.savez(target, **tokens("sentence-transformers/all-MiniLM-L6-v2")))
record_activations("minilm", minilm)
made("minilm-swapped.onnx")(lambda target: with_operator("/encoder/layer.3/intermediate/intermediate_act_fn/Erf", "Tanh", target))
made("minilm-nan.onnx")(lambda target: with_operator("/encoder/layer.3/intermediate/intermediate_act_fn/Erf", "Sqrt", target))


@made("minilm-fused.onnx")
def _(target):
    from onnxruntime.transformers.optimizer import optimize_model

    optimize_model(str(minilm), "bert", 12, 384, opt_level=0).save_model_to_file(str(target))


@made("minilm-static.onnx")
def _(target):
    class Reader(quantization.CalibrationDataReader):
        samples = iter([sample("minilm")])

        def get_next(self):
            return next(self.samples, None)

    model = onnx.version_converter.convert_version(onnx.load(minilm), 13)
    quantization.quantize_static(model, target, Reader(), op_types_to_quantize=["MatMul"], per_channel=True)


@made("minilm-bad-scale.onnx")
def _(target):
    model, name = onnx.load(folder / "minilm-static.onnx"), "/encoder/layer.2/intermediate/dense/MatMul_output_0_scale"
    [scale] = [tensor for tensor in model.graph.initializer if tensor.name == name]
    scale.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(scale) / np.float32(50), name))
    onnx.save(model, target)


@made("minilm.hooks.npz")
def _(target):
    import torch
    import transformers

    model, arrays = transformers.AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2").eval(), {}
    for name, module in model.named_modules():
        if isinstance(module, (torch.nn.Linear, torch.nn.LayerNorm)) and "pooler" not in name:
            module.register_forward_hook(lambda _, __, output, name=name: arrays.update({name: output.detach().numpy()}))
    model(**{name: torch.from_numpy(values) for name, values in sample("minilm").items()})
    np.savez(target, **arrays)


image = np.random.default_rng(0).normal(size=(1, 3, 224, 224)).astype(np.float32)
made("resnet18.inputs.npz")(lambda target: np.savez(target, image=image))


@made("resnet18.onnx")
def _(target):
    import timm

    export(timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True).eval(), "resnet18", target)


record_activations("resnet18", folder / "resnet18.onnx")
spectrogram = np.random.default_rng(0).uniform(-1, 1, (1, 80, 3000)).astype(np.float32)
made("whisper.inputs.npz")(lambda target: np.savez(target, input_features=spectrogram))


@made("whisper.onnx")
def _(target):
    import transformers

    model = transformers.WhisperModel.from_pretrained("openai/whisper-tiny", attn_implementation="eager")
    export(model.encoder.eval(), "whisper", target)


made("gpt2.inputs.npz")(lambda target: np.savez(target, input_ids=tokens("openai-community/gpt2")["input_ids"]))


@made("gpt2.onnx")
def _(target):
    import torch
    import transformers

    class Hidden(torch.nn.Module):
        def forward(self, ids):
            return self.transformer(ids, use_cache=False, attention_mask=torch.ones_like(ids))[0]

    model = Hidden()
    model.transformer = transformers.AutoModel.from_pretrained("openai-community/gpt2", attn_implementation="eager")
    export(model.eval(), "gpt2", target)


@made("gpt2-float16.onnx")
def _(target):
    onnx.save(convert_float_to_float16(onnx.load(folder / "gpt2.onnx"), keep_io_types=True), target)


SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
if not smollm2.exists():
    builder = [sys.executable, "-m", "onnxruntime_genai.models.builder", "-m", SMOLLM2, "-o", smollm2.parent]
    subprocess.run([*builder, "-p", "int4", "-e", "cpu", "--extra_options", "hf_token=false"], check=True, cwd=folder)


@made("smollm2.inputs.npz")
def _(target):
    inputs = onnx.load(smollm2, load_external_data=False).graph.input
    cache = {port.name: np.zeros((1, 3, 0, 64), np.float32) for port in inputs if port.name.startswith("past")}
    np.savez(target, **tokens(SMOLLM2), **cache)


record_activations("smollm2", smollm2)
record_activations("smollm2-float", smollm2, in_float32=True)
