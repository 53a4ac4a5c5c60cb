/** A cocotb project: nothing runs until it is trusted, and then its failure is explained and repaired. */

import assert from "node:assert/strict";
import * as fs from "node:fs";
import * as path from "node:path";
import { required } from "../editor";
import type { Journey, Scene } from "../journey";

const EXAMPLE = path.join(__dirname, "..", "..", "..", "..", "examples", "cocotb");
const DESIGN = "src/accumulator.v";
const NAMES = [DESIGN, "test/Makefile", "test/test_accumulator.py"];
const FILES = Object.fromEntries(NAMES.map((name) => [name, fs.readFileSync(path.join(EXAMPLE, name), "utf8")]));

export const journey: Journey = {
  folder: "accumulator",
  files: FILES,
  settings: { "autochip.repairSeconds": 120 },
  walk,
};

async function walk({ page, user, editor, onDisk, step }: Scene): Promise<void> {
  const environment = path.join(fs.realpathSync(required("cocotb-config-2.1.0")), "..", "..");
  fs.symlinkSync(environment, path.join(editor.folder, ".venv"));

  await step("its test does not run by itself until the quick fix trusts it", async () => {
    await user.status("accumulator: not simulated").waitFor();
    await user.goToEndOf("module accumulator");
    await page.keyboard.press("Control+.");
    // The menu ignores a click until the pointer has moved over it.
    const action = page.locator(".action-widget .monaco-list-row", { hasText: "Trust this project" });
    await action.hover({ force: true });
    await action.click();
    await user.status("accumulator: 1 mismatch").waitFor();
    await user.clearNotifications();
  });

  await step("the failure is on the Python line", async () => {
    await user.openFile("test/test_accumulator.py");
    await user.goToEndOf("assert dut.sum.value == expected");
    await user.waitForSquiggleUnder("assert dut.sum.value == expected");
    await user.closeTab("test_accumulator.py");
  });

  await step("the repair passes the real test, and the folder gains no build", async () => {
    await user.lens("Repair with AutoChip").click();
    await user.line("total[8] ?", ".monaco-diff-editor .modified").waitFor();
    await user.titleButton("Accept").click();
    await user.status("accumulator: passes 2/2").waitFor();
    await user.palette("File: Save All");
    await page.locator(".tab.dirty").waitFor({ state: "detached" });
    assert.equal(onDisk(DESIGN), FILES[DESIGN]?.replace("total[7] ?", "total[8] ?"));
    assert.deepEqual(fs.readdirSync(path.join(editor.folder, "test")).sort(), ["Makefile", "test_accumulator.py"]);
  });
}
