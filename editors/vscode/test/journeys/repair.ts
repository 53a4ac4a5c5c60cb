/** From a mismatch to a file that passes, beginning in Restricted Mode. */

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import * as path from "node:path";
import { DESIGN, moduleWith, RIGHT, TESTBENCH, WRONG } from "../example";
import type { Journey, Scene } from "../journey";
import { fenced } from "../provider";

const KEY = "sk-journey-0123456789";
const markup = (from: string) => `<b id=${from}>${from}</b> [${from}](command:workbench.action.files.newUntitledFile)`;
const SOURCE = `// ${markup("spec")}\n${DESIGN.replace(WRONG, `/* größe 🙂 */ ${WRONG}`)}`;
const FILES = {
  "pwm.v": SOURCE,
  "pwm_tb.v": TESTBENCH.replace("$finish;", () => `$display("${markup("simulator")}");\n$finish;`),
  "spare/gate.v":
    "// y is high when a and b both are.\nmodule gate (input a, input b, output y);\n    assign y = a & b;\nendmodule\n",

  ".vscode/settings.json": JSON.stringify({ "autochip.budget": 99, "autochip.serverPath": "/no/such/server" }),
};
const DRAFT = `module gate_tb;
    reg a, b; wire y; integer i, errors = 0;
    gate dut (.a(a), .b(b), .y(y));
    initial begin
        for (i = 0; i < 4; i = i + 1) begin
            {a, b} = i; #1;
            if (y !== (i == 3)) errors = errors + 1;
        end
        $display("Mismatches: %0d in %0d samples", errors, 4);
        $finish;
    end
endmodule`;

function simulate(folder: string, scratch: string): string {
  const capped = (...command: string[]) =>
    execFileSync("prlimit", [`--as=${2 ** 30}`, "--cpu=20", ...command], {
      cwd: folder,
      encoding: "utf8",
      timeout: 30_000,
    });
  capped("iverilog", "-g2012", "-o", path.join(scratch, "simulation"), "pwm_tb.v", "pwm.v");
  return capped("vvp", "-n", path.join(scratch, "simulation"));
}

export const journey: Journey = {
  folder: "my désign (计数)",
  files: FILES,
  restricted: true,
  settings: { "autochip.candidates": 2 },
  walk,
};

async function walk({ page, user, editor, provider, onDisk, step }: Scene): Promise<void> {
  const diff = page.locator(".monaco-diff-editor").filter({ visible: true });

  await step("nothing runs until the folder is trusted", async () => {
    await user.status("AutoChip").waitFor();
    await user.palette("AutoChip: Check");
    await user.answer("waits until you trust", "Manage Trust");
    assert.equal(await page.locator(".squiggly-error").count(), 0);
    await page
      .getByRole("button", { name: /^Trust\b/ })
      .first()
      .click();
    await page.getByText("You trust this folder").waitFor();
    await page.locator(".monaco-modal-editor-block .codicon-close").first().click();
  });

  await step("a mismatch is on its line, after text that is not ASCII", async () => {
    await user.status("pwm: 11 mismatches").waitFor();
    await user.waitForSquiggleUnder(WRONG);
  });

  await step("the workspace can neither name the server nor raise the budget", async () => {
    await user.palette("Notifications: Show Notifications");
    await user.notification("Held `budget` in the workspace's settings").waitFor();
    await user.clearNotifications();
  });

  await step("the diagnostic opens the waveform", async () => {
    const hover = await user.hoverOnError();
    assert.match(await hover.innerText(), /pulse is 1, expected 0/);
    await hover.locator("a.code-link").click();
    await user.panel.locator(".signal.expected").waitFor();
    assert.equal(await user.panel.locator("rect.failing").count(), 1);
    assert.equal(
      await user.panel
        .locator(".signal.expected .level")
        .first()
        .evaluate((line) => getComputedStyle(line).fill),
      "none",
    );
    await user.panel.getByRole("button", { name: "Open the whole VCD" }).click();
    await user.line("$date").waitFor();
    await user.closeTab("pwm.vcd");
    await user.closeTab("Waveform: pwm");
    await user.clearNotifications();
  });

  await step("a squiggle appears while typing, and goes with the typo", async () => {
    await user.goToEndOf(WRONG);
    await page.keyboard.type(" pulse <= dutty;");
    await user.waitForSquiggleUnder("dutty");
    await user.palette("File: Revert File");
    await user.waitForSquiggleUnder(WRONG);
  });

  await step("a model needs a key, and the message leads to it", async () => {
    await user.palette("AutoChip: Try Again with a Model");
    await user
      .notification(/API.key/i)
      .getByRole("button", { name: "Set API Key" })
      .waitFor();
    await user.setKey(KEY);
    await user.clearNotifications();
  });

  await step("the run view is live, and Cancel closes the requests", async () => {
    await user.palette("AutoChip: Try Again with a Model");
    await provider.until(() => provider.requests.length === 2);
    await user.notification("depth 0/5").getByText("Show run").click();
    await user.panel.locator(".node.busy").nth(1).waitFor();
    await user.answer("depth 0/5", "Cancel");
    await provider.until(() => provider.requests.every(({ hungUp }) => hungUp));
    await user.panel.locator("h1", { hasText: "Cancelled" }).waitFor();
    await user.notification("was cancelled").waitFor();
    assert.deepEqual(new Set(provider.requests.map(({ authorization }) => authorization)), new Set([`Bearer ${KEY}`]));
    await user.clearNotifications();
  });

  await step("markup in a provider's error is no link in a notification", async () => {
    provider.script = () => new Error(markup("error"));
    await user.palette("AutoChip: Try Again with a Model");
    const told = user.notification("<b id=error>");
    assert.match(await told.innerText(), /command:workbench/);
    assert.equal(await told.locator(".notification-list-item-message a").count(), 0);
    await user.clearNotifications();
  });

  await step("markup in a reply, a spec or a simulator's output stays text", async () => {
    provider.script = () => `${markup("reply")}\n${fenced(moduleWith(`pulse <= duty > phase; // ${markup("code")}`))}`;
    await user.palette("AutoChip: Try Again with a Model");
    await user.line("duty > phase", ".monaco-diff-editor").waitFor();
    await user.panel.locator("a.node.pass.winning").click();
    await user.panel.locator("details[open]").getByText("The model's reply").click();
    await user.panel.locator("details[open] pre", { hasText: markup("reply") }).waitFor();
    const shown = (await user.panel.locator("main").textContent()) ?? "";
    for (const from of ["spec", "simulator", "code"]) assert.ok(shown.includes(markup(from)), from);
    assert.equal(await user.panel.locator('b[id], a[href^="command"]').count(), 0);
    await user.status(/\$0\.00\d/).waitFor();
  });

  await step("Discard leaves the file alone, and the candidate can still be opened", async () => {
    await user.answer("passes 200/200", "Discard");
    await diff.waitFor({ state: "hidden" });
    await user.panel.getByRole("button", { name: "Open as a diff" }).first().click();
    await user.line("duty > phase", ".monaco-diff-editor").waitFor();
    await user.titleButton("Discard").click();
    await diff.waitFor({ state: "hidden" });
    assert.equal(await page.locator(".tab.dirty").count(), 0);
  });

  await step("the run view applies a candidate, and saves itself", async () => {
    await user.panel.getByRole("button", { name: "Apply" }).first().click();
    await user.goToEndOf("duty > phase");
    await user.palette("File: Revert File");
    await user.panel.getByRole("button", { name: "Save as HTML" }).click();
    await page.locator(".quick-input-widget").getByRole("button", { name: "OK" }).click();
    await user.notification("Saved pwm-run.html").waitFor();
    assert.match(onDisk("pwm-run.html"), /Search tree/);
    await user.closeTab("Run: pwm");
  });

  await step("the palette's command ends in a side-by-side diff", async () => {
    await user.goToEndOf(WRONG);
    await user.palette("Generate/Repair with AutoChip");
    await user.line(RIGHT, ".monaco-diff-editor.side-by-side .modified").waitFor();
    await user.line(WRONG, ".monaco-diff-editor.side-by-side .original").waitFor();
  });

  await step("Accept is one undo step, and the saved file passes Icarus", async () => {
    await user.titleButton("Accept").click();
    await diff.waitFor({ state: "hidden" });
    await user.status("pwm: passes 200/200").waitFor();
    await user.goToEndOf(RIGHT);
    await page.keyboard.press("Control+z");
    await user.line(WRONG).waitFor();
    await page.locator(".tab.dirty").waitFor({ state: "detached" });
    await page.keyboard.press("Control+y");
    await page.locator(".tab.dirty").waitFor();
    await page.keyboard.press("Control+s");
    await page.locator(".tab.dirty").waitFor({ state: "detached" });
    assert.equal(onDisk("pwm.v"), SOURCE.replace(WRONG, RIGHT));
    assert.match(simulate(editor.folder, editor.home), /Mismatches: 0 in 200 samples/);
    await user.clearNotifications();
  });

  await step("a selection is repaired, and later edits are not replaced unasked", async () => {
    await user.goToEndOf("pulse <= 1'b0;");
    for (let count = 0; count < 2; count++) await page.keyboard.press("Backspace");
    await page.keyboard.type("1;");
    await user.lens("Repair with AutoChip").waitFor();
    await page.keyboard.press("Shift+Home");
    await user.palette("Repair Selection with AutoChip");
    await user.line("pulse <= 1'b0;", ".monaco-diff-editor .modified").waitFor();
    await user.closeTab("↔");
    await user.goToEndOf("reg [3:0] phase;");
    await page.keyboard.type(" // mine");
    await user.palette("AutoChip: Review the Proposal");
    await user.titleButton("Accept").click();
    await page
      .locator(".monaco-dialog-box", { hasText: "Replace your edits to pwm?" })
      .getByRole("button", { name: "Cancel" })
      .click();
    await user.line("// mine", ".monaco-diff-editor .original").waitFor();
    await user.titleButton("Discard").click();
    await diff.waitFor({ state: "hidden" });
    await user.palette("File: Revert File");
    await user.clearNotifications();
  });

  await step("a code lens and the light bulb go through the same interface", async () => {
    await user.lens("passes 200/200").click();
    await user.notification("pwm passes 200/200 samples").waitFor();
    await user.goToEndOf(RIGHT);
    await page.keyboard.press("Control+.");
    // The menu ignores a click until the pointer has moved over it.
    const action = page.locator(".action-widget .monaco-list-row", { hasText: "strength" });
    await action.hover({ force: true });
    await action.click();
    await page.locator(".squiggly-hint").first().waitFor({ state: "attached" });
    // VS Code pops up only three notifications in quick succession, and files the rest away.
    await user.palette("Notifications: Show Notifications");
    await user
      .notification(/catches|caught/)
      .first()
      .waitFor();
    await user.clearNotifications();
  });

  await step("a drafted testbench is shown first, and then added", async () => {
    provider.script = () => fenced(DRAFT);
    await user.openFile("spare/gate.v");
    await user.goToEndOf("assign y");
    await user.palette("Draft a Testbench with AutoChip");
    await user.line("module gate_tb;").waitFor();
    assert.ok(!fs.existsSync(path.join(editor.folder, "spare/gate_tb.v")));
    await user.titleButton("Add").click();
    await user.line("@testbench gate_tb.v").waitFor();
    assert.match(onDisk("spare/gate_tb.v"), /module gate_tb;/);
    await user.clearNotifications();
  });

  await step("Doctor knows of the key, and no file or log holds it", async () => {
    await user.palette("AutoChip: Doctor");
    await user.line("OPENAI_API_KEY set").waitFor();
    const written = fs
      .readdirSync(editor.home, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile());
    assert.ok(written.some(({ name }) => name === "AutoChip.log"));
    const holding = written.filter(({ parentPath, name }) =>
      fs.readFileSync(path.join(parentPath, name)).includes(KEY),
    );
    assert.deepEqual(holding, []);
  });
}
