/** Writes package.json's settings from the server's schema. With --check, it fails if they differ instead. */

import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import * as path from "node:path";

interface Shape {
  type: string | string[];
  default: unknown;
  description: string;
  title?: string;
  pattern?: string;
  "x-scope": string;
}

const MANIFEST = path.join(__dirname, "..", "package.json");
const PRINT = "import json; from autochip_lsp.settings import schema; print(json.dumps(schema()))";
const PROGRAMS = {
  serverPath: "The full path of `autochip-lsp`. Unset, it is the private install, or else found on PATH.",
  pythonPath: "The Python, 3.11 or later, with which the server is installed. Unset, it is found on PATH.",
};

function setting({ description, title, "x-scope": trust, ...shape }: Shape, order: number): object {
  // The settings page has a field for a string but none for a string or null, so empty stands for unset.
  const optionalText = Array.isArray(shape.type) && shape.type.includes("string");
  return {
    ...shape,
    ...(optionalText && { type: "string", default: "", pattern: shape.pattern && `^$|${shape.pattern}` }),
    ...(shape.pattern && title && { patternErrorMessage: `Expected ${title}.` }),
    markdownDescription: description,
    scope: trust === "user" ? "machine" : "window",
    order,
  };
}

function configuration(): object[] {
  const printed = execFileSync("python", ["-c", PRINT], {
    cwd: path.join(__dirname, "..", "..", ".."),
    encoding: "utf8",
  });
  const { properties } = JSON.parse(printed) as { properties: Record<string, Shape> };
  const programs = Object.entries(PROGRAMS).map(
    ([name, description]) => [name, { type: "string", default: "", description, "x-scope": "user" }] as const,
  );
  const entries = [...Object.entries(properties), ...programs].map(([name, shape], order) => {
    const camel = name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
    return [`autochip.${camel}`, setting(shape, order)] as const;
  });
  return [{ title: "AutoChip", properties: Object.fromEntries(entries) }];
}

const manifest = JSON.parse(readFileSync(MANIFEST, "utf8")) as { contributes: { configuration: object[] } };
const wanted = configuration();
if (JSON.stringify(manifest.contributes.configuration) !== JSON.stringify(wanted)) {
  if (process.argv.includes("--check")) {
    console.error("The settings in package.json differ from the server's schema. Run `npm run settings`.");
    process.exitCode = 1;
  } else {
    manifest.contributes.configuration = wanted;
    writeFileSync(MANIFEST, `${JSON.stringify(manifest, null, 2)}\n`);
  }
}
