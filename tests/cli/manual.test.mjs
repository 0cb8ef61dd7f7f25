// The manual, as it is installed.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { BIN, project, results, start } from "./support.mjs";

const installed = project.file("node_modules", "onnx-tensors");
const read = (page) => fs.readFileSync(path.join(installed, page), "utf8");
const PAGE = read("docs/command.md");

test("its links lead to files of the package", () => {
  const pages = ["README.md", ...fs.readdirSync(path.join(installed, "docs")).map((name) => `docs/${name}`)];
  const targets = pages
    .filter((page) => page.endsWith(".md"))
    .flatMap((page) =>
      Array.from(read(page).matchAll(/\]\((?!https?:|#)([^)#]+)/g), ([, link]) => path.join(path.dirname(page), link)),
    );
  assert.ok(targets.includes(path.join("docs", "command.md")));
  assert.deepEqual(
    targets.filter((target) => !fs.existsSync(path.join(installed, target))),
    [],
  );
});

test("the command's page names every flag", async () => {
  for (const [, name] of (await results("--help")).matchAll(/^ {2}(\w+) \[options\]/gm))
    for (const [flag] of (await results(`${name} --help`)).matchAll(/--[a-z-]+/g))
      assert.ok(PAGE.includes(flag), `${name} ${flag}`);
});

project.write("model_quantized.onnx", fs.readFileSync(project.file("quantized.onnx")));
const shell = (line) => start("sh", ["-c", line.replace("npx onnx-tensors", `'${BIN}'`)]).ended;

for (const [, line, expected] of PAGE.matchAll(/^```console\n\$ (.*?)\n(.*?)^```/gms)) {
  test(`${line} prints what the page says`, async () => assert.equal((await shell(line)).stdout, expected));
}

for (const [, line] of PAGE.matchAll(/^(?: *- run: )?(npx onnx-tensors (?!view).*)/gm)) {
  test(`${line} succeeds`, async () => {
    const { code, stderr } = await shell(line);
    assert.equal(code, 0, stderr);
  });
}
