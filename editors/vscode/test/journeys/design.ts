/** From the top of a design of three files, to the faulty line of a submodule, to a test that passes. */

import assert from "node:assert/strict";
import * as fs from "node:fs";
import * as path from "node:path";
import type { Journey, Scene } from "../journey";

const EXAMPLE = path.join(__dirname, "..", "..", "..", "..", "examples", "stopwatch");
const NAMES = ["rtl/stopwatch.v", "rtl/prescaler.v", "rtl/digit.v", "sim/stopwatch_tb.v"];
const RIGHT = "assign carry = tick && value == LAST;";

export const journey: Journey = {
  folder: "stopwatch",
  files: Object.fromEntries(NAMES.map((name) => [name, fs.readFileSync(path.join(EXAMPLE, name), "utf8")])),
  settings: { "autochip.repairSeconds": 60 },
  walk,
};

async function walk({ page, user, onDisk, step }: Scene): Promise<void> {
  const diff = page.locator(".monaco-diff-editor").filter({ visible: true });

  await step("the top's failure leads to the line in the submodule", async () => {
    await user.status(/stopwatch: \d+ mismatch/).waitFor();
    await page.locator('[id="status.problems"]').click();
    const problem = page.locator(".markers-panel .monaco-list-row", { hasText: "tens is 1, expected 0" });
    // The middle of the row is the link to the waveform.
    await problem.dblclick({ position: { x: 120, y: 10 } });
    await user.tab("digit.v").waitFor();
    await user.line("assign carry").waitFor();
    await user.status(/digit: \d+ mismatch/).waitFor();
    await user.photograph("design-fault");
  });

  await step("Repair from the testbench shows the submodule's diff", async () => {
    await user.openFile("sim/stopwatch_tb.v");
    await user.lens("Run this test").waitFor();
    await user.lens("Repair with AutoChip").click();
    await user.notification("It changes digit.v").waitFor();
    await user.line(RIGHT, ".monaco-diff-editor .modified").waitFor();
    await user.photograph("design-diff");
  });

  await step("once it is accepted and saved, the test passes", async () => {
    await user.titleButton("Accept").click();
    await diff.waitFor({ state: "hidden" });
    await user.palette("File: Save All Files");
    await page.locator(".tab.dirty").waitFor({ state: "detached" });
    assert.ok(onDisk("rtl/digit.v").includes(RIGHT));
    await user.openFile("rtl/stopwatch.v");
    await user.status("stopwatch: passes").waitFor();
  });
}
