/** Plays each file of journeys/ in a window of its own, in one real editor. JOURNEY=NAME,NAME picks some. */

import * as fs from "node:fs";
import { createRequire } from "node:module";
import * as path from "node:path";
import { after, before, test } from "node:test";
import { Editor, required } from "./editor";
import { type Journey, play } from "./journey";

const FOLDER = path.join(__dirname, "journeys");
const names = process.env.JOURNEY?.split(",") ?? fs.readdirSync(FOLDER).map((file) => path.basename(file, ".ts"));
const editor = new Editor();

before(async () => {
  for (const tool of ["code-server", "chromium", "autochip-lsp", "iverilog", "prlimit"]) required(tool);
  await editor.start();
});
after(() => editor.stop());

for (const name of names) {
  const { journey } = createRequire(__filename)(path.join(FOLDER, `${name}.ts`)) as { journey: Journey };
  void test(name, (context) => play(name, journey, editor, context));
}
