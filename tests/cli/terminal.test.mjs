// What every command does in a terminal, through a pipe, and when it is asked for help.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { external, floats, model } from "../support/onnx.mjs";
import { rangeOf, sendBytes, startServer } from "../support/server.mjs";
import { BIN, HOSTILE_NAME, json, project, refused, results, run, start } from "./support.mjs";

const COMMANDS = ["ls", "show", "diff", "check", "export", "view"];
const ESCAPE = "\x1b";

/** `script` gives the command a pseudo-terminal, and passes on what is typed and shown. */
function inTerminal(args, env) {
  const line = `exec '${BIN}' ${args}`;
  const flags = process.platform === "darwin" ? ["-q", "/dev/null", "sh", "-c", line] : ["-qec", line, "/dev/null"];
  return start("script", flags, env);
}

test("each command has help with an example, and the package has a version", async () => {
  for (const name of COMMANDS) {
    assert.match(await results("--help"), new RegExp(`^  ${name} `, "m"));
    assert.match(await results(`${name} --help`), new RegExp(`Examples?:\n  onnx-tensors ${name} `));
  }
  const manifest = JSON.parse(project.read("node_modules/onnx-tensors/package.json"));
  assert.equal(await results("--version"), `${manifest.version}\n`);
  assert.equal(manifest.dependencies, undefined);
});

test("wrong usage is refused", async () => {
  await refused("lss model.onnx", /Did you mean ls/);
  await refused("ls", /missing required argument 'model'/);
  await refused("ls model.onnx --jsn", /--json/);
  await refused("ls model.onnx other.onnx", /too many arguments/);
  const { code, stdout, stderr } = await run([]);
  assert.deepEqual([code, stdout, stderr.startsWith("Usage:")], [2, "", true]);
});

test("there is colour on a terminal alone, and not with NO_COLOR", async () => {
  const shown = async (env) => (await inTerminal("check nan.onnx", env).ended).stdout;
  for (const CI of [undefined, "true"]) assert.ok((await shown({ CI })).includes(`${ESCAPE}[31mFAIL`));
  assert.doesNotMatch(await shown({ NO_COLOR: "1" }), /\[\d+m/);
  assert.ok(!(await run("check nan.onnx", { CI: "true" })).stdout.includes(ESCAPE));
});

test("control characters in a name never get out", async () => {
  const calls = [
    "ls hostile.onnx",
    "ls hostile.onnx --json",
    "show hostile.onnx #0",
    "show hostile.onnx a",
    "check hostile.onnx",
    "diff hostile.onnx unrelated.onnx",
    ["ls", HOSTILE_NAME],
    ["ls", `--${HOSTILE_NAME}`],
  ];
  for (const args of calls) {
    const { stdout, stderr } = await run(args);
    assert.match(stdout + stderr, /a\\u001b\[31m\\u009b2J/, String(args));
    assert.doesNotMatch((stdout + stderr).replaceAll("\n", ""), /[\p{Cc}\u202e]/u);
  }
  assert.equal((await json("ls hostile.onnx")).tensors[0].name, HOSTILE_NAME);
});

test("a long list is whole through a pipe, and ends quietly if that closes", async () => {
  project.write("many.onnx", model({ tensors: Array.from({ length: 12_000 }, (_, i) => floats(`t${i}`, [], [i])) }));
  assert.equal((await results("ls many.onnx")).match(/^ *#\d+ .* t\d+$/gm).length, 12_000);
  assert.equal((await json("ls many.onnx")).tensors.length, 12_000);
  const { child, ended, printed } = start(BIN, ["ls", "many.onnx"]);
  await printed(/many/);
  child.stdout.destroy();
  const { code, stderr } = await ended;
  assert.deepEqual({ code, stderr }, { code: 0, stderr: "" });
});

/** A model whose weights come slowly, and whose last bytes never come unless it `ends`. */
async function slowModel(t, ends) {
  const weights = Buffer.alloc(64 << 20);
  const bytes = model({ tensors: [external("w", "float32", [weights.length / 4], { location: "w.bin" })] });
  const { url } = await startServer(t, (request, response) => {
    if (!request.url.endsWith(".bin")) return sendBytes(request, response, bytes);
    if (ends || rangeOf(request)[1] < weights.length) setTimeout(sendBytes, 200, request, response, weights);
  });
  return `${url}slow.onnx`;
}

test("a pipe gets no progress bar", async (t) => {
  const { stderr } = await run(`export ${await slowModel(t, true)} -o slow.npy`);
  assert.equal(stderr, "Wrote 1 tensor to slow.npy.\n");
});

for (const [args, bar] of [
  ["export URL -o stopped.npz", /Writing \[.*\] \d+%/],
  ["check URL", /Checking \[.*\] \d+%/],
]) {
  test(`${args} shows progress on a terminal, and Ctrl+C stops it without a trace`, async (t) => {
    const before = fs.readdirSync(project.folder);
    const { child, ended, printed } = inTerminal(args.replace("URL", await slowModel(t, false)));
    await printed(bar);
    child.stdin.write("\x03");
    const { code, stdout } = await ended;
    assert.equal(code, process.platform === "darwin" ? 2 : 130);
    assert.doesNotMatch(stdout, /error/i);
    assert.deepEqual(fs.readdirSync(project.folder), before);
  });
}
