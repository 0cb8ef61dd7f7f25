// The tarball behind each bundler, and with the viewer in each browser engine. Every page also runs
// the package in a worker, and all but Vite's development server have a strict policy.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import * as esbuild from "esbuild";
import * as vite from "vite";
import webpack from "webpack";
import { openInChromium, openInFirefox, openInWebKit } from "../../scripts/browsers.mjs";
import { root } from "../../scripts/tools.mjs";
import { createProject, EXPECTED_IN_BROWSER } from "./project.mjs";
import { reportFrom, serving } from "./report.mjs";

const { folder, file, read, write } = createProject();
const BOTH = { page: EXPECTED_IN_BROWSER, worker: EXPECTED_IN_BROWSER };

function site(name, policy) {
  if (!fs.existsSync(file(name, "index.html"))) write(`${name}/index.html`, read("index.html"));
  fs.cpSync(file("public"), file(name), { recursive: true });
  return serving({ "/": file(name), "/node_modules/": file("node_modules") }, policy);
}

test("Vite's development server", async () => {
  const listen = async (onRequest) => {
    const server = await vite.createServer({
      root: folder,
      logLevel: "error",
      server: { host: "127.0.0.1", port: 0, watch: null },
    });
    server.httpServer.prependListener("request", onRequest);
    await server.listen();
    return { url: server.resolvedUrls.local[0], close: () => server.close() };
  };
  assert.deepEqual(await reportFrom(openInChromium, listen), BOTH);
});

test("Vite's build", async () => {
  // Vite only warns when it leaves a Node module out of a bundle.
  const warnings = [];
  const customLogger = { ...vite.createLogger("error"), warn: (text) => warnings.push(text) };
  await vite.build({ root: folder, customLogger, logLevel: "warn" });
  assert.deepEqual(
    warnings.filter((text) => !text.includes("chunks are larger")),
    [],
  );
  assert.deepEqual(await reportFrom(openInChromium, site("dist")), BOTH);
});

test("webpack", async () => {
  const output = { path: file("webpack"), filename: "[name].js" };
  const stats = await promisify(webpack)({
    mode: "production",
    context: folder,
    entry: { page: "./page.js" },
    output,
    performance: false,
  });
  const { errors, warnings } = stats.toJson();
  assert.deepEqual([...errors, ...warnings], []);
  assert.deepEqual(await reportFrom(openInChromium, site("webpack")), BOTH);
});

test("esbuild, with no Node module in the bundle", async () => {
  const options = { absWorkingDir: folder, entryPoints: ["page.js", "worker.js"], outdir: "esbuild" };
  const { warnings, metafile } = await esbuild.build({ ...options, bundle: true, format: "esm", metafile: true });
  assert.deepEqual([...warnings, ...Object.values(metafile.outputs).flatMap(({ imports }) => imports)], []);
  assert.deepEqual(await reportFrom(openInChromium, site("esbuild")), BOTH);
});

for (const name of ["page.js", "worker.js", "check.js", "model.js"]) {
  write(
    `plain/${name}`,
    read(name).replace(
      /"onnx-tensors(\/\w+)?"/g,
      (_, entry = "/index") => `"/node_modules/onnx-tensors/dist${entry}.js"`,
    ),
  );
}
fs.cpSync(path.join(root, "site"), file("viewer"), { recursive: true });
write("viewer/viewer.js", read("viewer.js"));
write(
  "viewer/index.html",
  read("viewer/index.html").replace("</head>", '<script type="module" src="viewer.js"></script></head>'),
);

for (const [engine, open] of Object.entries({
  Chromium: openInChromium,
  Firefox: openInFirefox,
  WebKit: openInWebKit,
})) {
  test(`${engine}: a plain module script`, async () => {
    assert.deepEqual(await reportFrom(open, site("plain")), BOTH);
  });

  test(`${engine}: a policy that forbids compiling is named as the cause`, async () => {
    const { page } = await reportFrom(open, site("plain", "default-src 'self'"));
    assert.equal(page.code, "UNSUPPORTED");
    assert.match(page.message, /forbids compiling WebAssembly.*'wasm-unsafe-eval'/);
  });

  test(`${engine}: the viewer shows a heatmap and values, saves a file and runs a model`, async () => {
    assert.deepEqual(await reportFrom(open, site("viewer")), {
      hasHeatmap: true,
      value: "0.84147096",
      saved: `position_encoding.npy ${128 + 4 * 256 * 128}`,
      culprit: "/layers.2/Gemm",
    });
  });
}
