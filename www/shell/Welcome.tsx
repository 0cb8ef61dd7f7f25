// The first screen.
import type { PickedFile } from "../protocol";
import { receiveFiles, receiveUrl } from "../state/intake";
import { checked, openModel } from "../state/session";
import { FileButton } from "../widgets/FileButton";
import { UrlBox } from "../widgets/UrlBox";

const sample = (name: string, extension = "onnx") => ({ url: `samples/${name}.${extension}` });

const openFiles = (files: PickedFile[]) => receiveFiles("open", files);

const SAMPLES = [
  {
    title: "A tour of tensors",
    text: "Dense, sparse, quantized, string, complex, scalar and empty.",
    open: () => openModel(sample("tour")),
  },
  {
    title: "Find the NaN",
    text: "One bad value in a whole model, and the way to it.",
    open: () => openModel((checked.value = sample("nan")), { tab: "problems" }),
  },
  {
    title: "What quantization broke",
    text: "An 8-bit model against its float original, worst layer first.",
    open: () => openModel(sample("quantized"), { second: sample("float"), tab: "compare" }),
  },
  {
    title: "Did the export keep the weights?",
    text: "A safetensors checkpoint against its ONNX export, renamed and fused.",
    open: () => openModel(sample("export"), { second: sample("checkpoint", "safetensors"), tab: "compare" }),
  },
  {
    title: "Where does the output go wrong?",
    text: "Run an 8-bit model beside its original, and find the node at fault.",
    open: () => openModel(sample("quantized"), { second: sample("float"), tab: "run" }),
  },
  {
    title: "Inside a GGUF file",
    text: "A small language model in llama.cpp's blocks, one with a NaN scale.",
    open: () => openModel(sample("model", "gguf")),
  },
];

export function Welcome() {
  return (
    <div class="welcome">
      <h2>See the numbers inside an ONNX model</h2>
      <p class="lead">See where the bytes go, find the NaN, and learn which layer quantization hurt.</p>
      <div class="drop-target">
        <strong>Drop an ONNX, safetensors or GGUF model here, with its side files or as a folder</strong>
        <div class="controls">
          <FileButton text="Choose files" isPrimary onPick={openFiles} />
          <FileButton text="Choose a folder" isFolder onPick={openFiles} />
        </div>
        <p class="muted">Files stay on your device: nothing is uploaded.</p>
      </div>
      <h3>Or open it by URL</h3>
      <UrlBox label="URL of a model" action="Open" onSubmit={(url) => receiveUrl("open", url)} />
      <h3>Or try a sample</h3>
      <div class="cards">
        {SAMPLES.map(({ title, text, open }) => (
          <button key={title} class="card" onClick={open}>
            <strong>{title}</strong>
            <span>{text}</span>
          </button>
        ))}
      </div>
    </div>
  );
}
