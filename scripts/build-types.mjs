// Writes each entry's declarations into `dist/`. `build.mjs` must have run.
import { generateDtsBundle } from "dts-bundle-generator";
import path from "node:path";
import ts from "typescript";
import { ENTRIES } from "./entries.mjs";
import { root, run, write } from "./tools.mjs";

// The compiler drops what is marked internal, and the bundler then joins what is public.
run(process.execPath, [path.join(root, "node_modules", "typescript", "bin", "tsc"), "--project", "js"]);
const bundles = generateDtsBundle(
  ENTRIES.map(({ source }) => ({
    filePath: path.join(root, "build", "types", source.replace(/^js\/(.*)\.ts$/, "$1.d.ts")),
    output: { noBanner: true, exportReferencedTypes: false },
  })),
  { preferredConfigPath: path.join(root, "js", "tsconfig.json") },
  // A private name in a declaration would make the ES and CommonJS classes two incompatible types.
).map((bundle) => bundle.replace(/^\s*#private;\n/gm, ""));

/** @param {string} bundle */
function declarationsOf(bundle) {
  const { statements } = ts.createSourceFile("bundle.d.ts", bundle, ts.ScriptTarget.Latest, true);
  return statements.map((statement) => ({
    name: ts.getNameOfDeclaration(/** @type {ts.DeclarationStatement} */ (statement))?.getText(),
    isExported: statement.getText().startsWith("export "),
    text: statement.getFullText(),
  }));
}

const main = bundles[ENTRIES.findIndex(({ name }) => name === "index")] ?? "";
const inMain = declarationsOf(main).filter(({ name }) => name);

/**
 * Takes what the main entry declares from there, so that each class is declared once.
 * @param {string} bundle
 */
function sharingMain(bundle) {
  const [imports, exports, own] = [new Set(), new Set(), /** @type {string[]} */ ([])];
  for (const { name, isExported, text } of declarationsOf(bundle)) {
    const known = inMain.find((declaration) => declaration.name === name);
    if (!known) own.push(text);
    else if (isExported) exports.add(name);
    else if (known.isExported) imports.add(name);
  }
  const from = (/** @type {Set<unknown>} */ names) => `{ ${[...names].join(", ")} } from "./index.js";\n`;
  return `import type ${from(imports)}export ${from(exports)}${own.join("")}\n`;
}

for (const [i, { name }] of ENTRIES.entries()) {
  const text = name === "index" ? main : sharingMain(bundles[i] ?? "");
  for (const folder of ["dist", "dist/cjs"]) write(path.join(root, folder, `${name}.d.ts`), text);
}
