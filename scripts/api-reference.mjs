// Makes `docs/api.md` of the built declarations. `npm run docs` writes it.
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { format } from "prettier";
import ts from "typescript";
import { ENTRIES } from "./entries.mjs";
import { root } from "./tools.mjs";

export const referenceFile = path.join(root, "docs", "api.md");

/** Each export, with its doc comment as prose and its declaration as code. */
export function publicExports(entry = "index") {
  const text = fs.readFileSync(path.join(root, "dist", `${entry}.d.ts`), "utf8");
  const source = ts.createSourceFile("index.d.ts", text, ts.ScriptTarget.Latest, true);
  return source.statements.flatMap((statement) => {
    if (ts.isExportDeclaration(statement) || ts.isImportDeclaration(statement)) return [];
    const name = ts.getNameOfDeclaration(/** @type {ts.DeclarationStatement} */ (statement))?.getText() ?? "";
    const comment = ts.getJSDocCommentsAndTags(statement).map((doc) => ts.getTextOfJSDocComment(doc.comment));
    const kind = ts.isFunctionDeclaration(statement)
      ? "Functions"
      : ts.isClassDeclaration(statement)
        ? "Classes"
        : "Types";
    const code = statement.getText().replace(/^export (declare )?/, "");
    return [{ name, kind, prose: comment.join("\n").replace(/\{@link (.*?)\s*\}/g, "`$1`"), code }];
  });
}

export async function apiReference() {
  const all = publicExports().sort((a, b) => a.name.localeCompare(b.name, "en"));
  const lines = ["# API", "Generated from the doc comments in `js/` by `npm run docs`."];
  const sections = ["Functions", "Classes", "Types"].map((title) => ({
    title,
    entries: all.filter(({ kind }) => kind === title),
  }));
  // What an entry shares with the main one is listed there.
  const others = ENTRIES.map(({ name }) => ({
    title: `onnx-tensors/${name}`,
    entries: name === "index" ? [] : publicExports(name),
  }));
  for (const { title, entries } of [...sections, ...others.filter(({ entries }) => entries.length > 0)]) {
    lines.push(`## ${title}`);
    for (const [i, { name, kind, prose, code }] of entries.entries()) {
      // Overloads share a heading.
      if (entries[i - 1]?.name !== name) lines.push(`### ${name}`);
      const formatted = await format(kind === "Types" ? code : `declare ${code}`, {
        parser: "typescript",
        printWidth: 110,
      });
      lines.push(prose, `\`\`\`ts\n${formatted.replace(/^declare /, "")}\`\`\``);
    }
  }
  return `${lines.join("\n\n")}\n`;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) fs.writeFileSync(referenceFile, await apiReference());
