/** Builds autochip.vsix: the bundles, the server's wheel and the example. */

import { createVSIX } from "@vscode/vsce";
import { buildSync } from "esbuild";
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import * as path from "node:path";

const HERE = path.join(__dirname, "..");
const ROOT = path.join(HERE, "..", "..");
const DIST = path.join(HERE, "dist");

/** Returns the files that went into the bundles. */
function bundle(): string[] {
  const shared = { absWorkingDir: HERE, outdir: DIST, bundle: true, minify: true, target: "es2022" };
  buildSync({ ...shared, entryPoints: ["src/webview.ts"] });
  const built = buildSync({
    ...shared,
    entryPoints: ["src/extension.ts"],
    platform: "node",
    external: ["vscode"],
    metafile: true,
  });
  return Object.keys(built.metafile.inputs);
}

function licences(inputs: string[]): string {
  const packages = new Set(inputs.flatMap((input) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(input) ?? []));
  return [...packages]
    .map((folder) => {
      const file = fs.readdirSync(path.join(HERE, folder)).find((name) => /^licen[cs]e/i.test(name));
      if (!file) throw new Error(`${folder} is bundled, but has no licence file.`);
      return `${path.basename(folder)}\n\n${fs.readFileSync(path.join(HERE, folder, file), "utf8")}`;
    })
    .join("\n\n");
}

fs.rmSync(DIST, { recursive: true, force: true });
const inputs = bundle();
fs.writeFileSync(path.join(DIST, "third-party-licences.txt"), licences(inputs));
execFileSync("python", ["-m", "pip", "wheel", "-q", "--no-deps", "--wheel-dir", DIST, ROOT], { stdio: "inherit" });
for (const name of ["pwm.v", "pwm_tb.v"]) {
  fs.cpSync(path.join(ROOT, "examples", "pwm", name), path.join(DIST, "example", name));
}
fs.copyFileSync(path.join(ROOT, "LICENSE"), path.join(HERE, "LICENSE"));
void createVSIX({
  cwd: HERE,
  packagePath: path.join(HERE, "autochip.vsix"),
  dependencies: false,
  allowMissingRepository: true,
});
