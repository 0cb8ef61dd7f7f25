"""export_torch.py FOLDER [NAME...]: exports published checkpoints with both of PyTorch's exporters.

For each model it writes NAME/checkpoint.safetensors (a link), NAME/torchscript.onnx and NAME/dynamo.onnx.
"""

import sys
from pathlib import Path

import timm
import torch
import transformers
from huggingface_hub import hf_hub_download
from safetensors.torch import save_file


class FirstOutput(torch.nn.Module):
    """Gives a model one input and one output, and keeps the names of its parameters."""

    def __init__(self, model, options=lambda x: {}):
        super().__init__()
        self.call = lambda x: model(x, **options(x))[0]
        for name, child in model.named_children():
            self.add_module(name, child)

    def forward(self, x):
        return self.call(x)


class Folded(torch.nn.Module):
    """One of each layer whose weights an exporter reorders or folds."""

    def __init__(self):
        super().__init__()
        nn = torch.nn
        self.conv = nn.utils.parametrizations.weight_norm(nn.Conv1d(8, 32, 3))
        # The norms come first, so each is folded into the layer of the number before.
        self.bn1, self.conv1 = nn.BatchNorm1d(32), nn.Conv1d(32, 32, 3)
        self.bn2, self.conv2 = nn.BatchNorm1d(32), nn.Conv1d(32, 32, 3, bias=False)
        self.up = nn.Sequential(nn.ConvTranspose1d(32, 32, 2), nn.BatchNorm1d(32))
        self.lstm, self.gru = nn.LSTM(32, 16, 2, bidirectional=True), nn.GRU(32, 24)
        for name, values in self.state_dict().items():
            if values.dim() == 1:
                values.uniform_(0.5, 1.5)

    def forward(self, x):
        x = self.bn2(self.conv1(self.bn1(self.conv(x).relu()).relu())).relu()
        return self.gru(self.lstm(self.up(self.conv2(x)).permute(2, 0, 1))[0])[0]


def pretrained(kind, repository):
    return kind.from_pretrained(repository, attn_implementation="eager").eval()


def without_cache(ids):
    return dict(use_cache=False, attention_mask=torch.ones_like(ids))


MODELS = {
    "folded": (None, lambda _: Folded(), torch.ones(1, 8, 20)),
    "resnet18": (
        "timm/resnet18.a1_in1k",
        lambda name: timm.create_model(f"hf_hub:{name}", pretrained=True),
        torch.ones(1, 3, 224, 224),
    ),
    "distilgpt2": (
        "distilbert/distilgpt2",
        lambda name: FirstOutput(pretrained(transformers.AutoModelForCausalLM, name), without_cache),
        torch.arange(8)[None],
    ),
    "dinov2": (
        "facebook/dinov2-small",
        lambda name: FirstOutput(pretrained(transformers.AutoModel, name)),
        torch.ones(1, 3, 224, 224),
    ),
    "whisper": (
        "openai/whisper-tiny",
        lambda name: FirstOutput(pretrained(transformers.WhisperModel, name).encoder),
        torch.ones(1, 80, 3000),
    ),
}

for name in sys.argv[2:] or MODELS:
    repository, load, sample = MODELS[name]
    folder = Path(sys.argv[1]) / name
    if (folder / "checkpoint.safetensors").exists():
        continue
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    model = load(repository).eval()
    for exporter in ("torchscript", "dynamo"):
        axes = {"input": {1: "sequence"}} if name == "distilgpt2" and exporter == "torchscript" else None
        options = dict(input_names=["input"], output_names=["output"], dynamic_axes=axes, opset_version=18)
        with torch.no_grad():
            torch.onnx.export(model, (sample,), folder / f"{exporter}.onnx", dynamo=exporter == "dynamo", **options)
    if repository:
        (folder / "checkpoint.safetensors").symlink_to(hf_hub_download(repository, "model.safetensors"))
    else:
        save_file(model.state_dict(), folder / "checkpoint.safetensors")
