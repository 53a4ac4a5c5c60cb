/** A first start with no server, beside another Verilog extension. It needs an editor of its own, and pip downloads. */

import { createVSIX } from "@vscode/vsce";
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import * as path from "node:path";
import { test } from "node:test";
import { Editor, required, write } from "./editor";
import { RIGHT } from "./example";
import { User } from "./user";

/** Its grammar makes everything a comment, so that it is plain whose is in use. */
const OTHER = {
  "package.json": JSON.stringify({
    name: "verilog",
    publisher: "other",
    version: "1.0.0",
    engines: { vscode: "^1.91.0" },
    contributes: {
      languages: [{ id: "verilog", extensions: [".v"] }],
      grammars: [{ language: "verilog", scopeName: "source.verilog", path: "grammar.json" }],
    },
  }),
  "grammar.json": JSON.stringify({ scopeName: "source.verilog", patterns: [{ match: ".+", name: "comment" }] }),
};

void test("from the walkthrough to an accepted repair, with nothing installed", async (journey) => {
  const scratch = fs.mkdtempSync(path.join(tmpdir(), "autochip-install-"));
  const [programs, other] = [path.join(scratch, "bin"), path.join(scratch, "other.vsix")];
  write(scratch, OTHER);
  await createVSIX({
    cwd: scratch,
    packagePath: other,
    dependencies: false,
    allowMissingRepository: true,
    skipLicense: true,
  });
  fs.mkdirSync(programs);
  const provide = (name: string, target = required(name)) => fs.symlinkSync(target, path.join(programs, name));
  for (const name of ["sh", "bash", "dirname", "uname", "readlink"]) provide(name);
  const editor = new Editor({ path: programs, otherExtensions: [other] });
  journey.after(async () => {
    await editor.stop();
    fs.rmSync(scratch, { recursive: true });
  });
  await editor.start();
  const page = await editor.open({ folder: "empty", files: { "notes.txt": "" }, open: false });
  const user = new User(page);

  await user.keepingFailure("install", async () => {
    await user.palette("Welcome: Open Walkthrough");
    await user.pick("Get Started with AutoChip");
    await page.getByRole("button", { name: "Open the Example" }).click();
    await user.answer("needs its server", "Install");

    await user.notification(/needs Python 3\.11.*Install it with/).waitFor();
    provide(
      "python3",
      execFileSync("python", ["-c", "import sys; print(sys._base_executable)"], { encoding: "utf8" }).trim(),
    );
    await user.answer("needs Python", "Try Again");
    await user.notification("Installing AutoChip").waitFor();

    await user.notification(/Icarus Verilog is not on PATH\. Install it with/).waitFor({ timeout: 600_000 });
    for (const name of ["iverilog", "vvp"]) provide(name);
    await user.clearNotifications();
    await user.lens("Repair with AutoChip").click();
    await user.titleButton("Accept").click();
    await user.status("pwm: passes 200/200").waitFor();
    const colours = await user
      .line(RIGHT)
      .locator("span > span")
      .evaluateAll((spans) => spans.map((span) => span.getAttribute("class")));
    assert.equal(new Set(colours).size, 1, "the other extension's grammar is in use");
    assert.equal(fs.readdirSync(path.join(editor.data, "User/globalStorage/autochip.autochip/servers")).length, 1);
  });
});
