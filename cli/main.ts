#!/usr/bin/env node
// The `onnx-tensors` command. Each subcommand is one file in commands/, and one entry of COMMANDS.
import { Command, CommanderError } from "@commander-js/extra-typings";
import { version } from "../package.json";
import { check } from "./commands/check";
import { convert } from "./commands/convert";
import { diff } from "./commands/diff";
import { exportCommand } from "./commands/export";
import { index } from "./commands/index";
import { ls } from "./commands/ls";
import { run } from "./commands/run";
import { show } from "./commands/show";
import { view } from "./commands/view";
import { explain, REFUSED } from "./failure";
import { warn } from "./terminal";

const COMMANDS = [ls, show, run, diff, check, exportCommand, convert, index, view];

const program = new Command("onnx-tensors")
  .description("Reads and checks ONNX, safetensors, GGUF and NumPy files, and runs and shrinks ONNX models.")
  .version(version)
  .addHelpText("after", "\nExample:\n  onnx-tensors ls model.onnx --sort size --limit 10")
  .addHelpText("after", "\nExit codes: 0 success, 1 a check failed, 2 wrong usage or unreadable input.")
  .configureOutput({ outputError: (text) => warn(text.trimEnd().split(/\n(?=\(Did you mean)/), "red") })
  .exitOverride();
for (const command of COMMANDS) program.addCommand(command.copyInheritedSettings(program));

function stop(error: unknown): never {
  if (error instanceof CommanderError) process.exit(error.exitCode && REFUSED);
  warn(explain(error), "red");
  process.exit(REFUSED);
}

// A reader that has seen enough, as `head` soon has, is no error.
process.stdout.on("error", (error: NodeJS.ErrnoException) => (error.code === "EPIPE" ? process.exit() : stop(error)));
process.stderr.on("error", () => undefined);
// Node's own exit code for this would say that a check failed.
process.on("uncaughtException", stop);

await program.parseAsync().catch(stop);
