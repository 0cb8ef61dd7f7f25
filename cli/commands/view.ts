import { numberParser, subcommand } from "../arguments";
import { describe } from "../failure";
import { openInput, type Input } from "../input";
import { print, warn } from "../terminal";

const parsePort = numberParser("from 0 to 65535", (port) => Number.isInteger(port) && port >= 0 && port < 1 << 16);

async function openBrowser(address: string): Promise<void> {
  const complain = (): void => warn("No browser could be started. Open the address yourself.", "yellow");
  const { default: open } = await import("open");
  await open(address).then(
    (child) => child.once("error", complain).once("exit", (code) => code && complain()),
    complain,
  );
}

export const view = subcommand(
  "view",
  "Open a model in the viewer, or compare two there.",
  "model.onnx model_quantized.onnx",
)
  .argument("<model>", "a path or a URL")
  .argument("[other]", "a second model, to compare it with")
  .option("--no-open", "print the address, but start no browser")
  .option("--port <number>", "listen on this port instead of a free one", parsePort)
  .action(async (first, second, flags) => {
    const inputs: Input[] = [];
    for (const given of second === undefined ? [first] : [first, second]) {
      const input = await openInput(given, flags);
      for (const { problem } of await input.model.sideFiles()) if (problem) warn(describe(problem), "yellow");
      inputs.push(input);
    }
    // Loaded only now, so that the other commands start sooner.
    const { serveViewer } = await import("../server");
    const address = await serveViewer(inputs, flags.port ?? 0);
    await print(address);
    warn("The viewer runs until you press Ctrl+C. Nothing is uploaded.");
    if (flags.open) await openBrowser(address);
  });
