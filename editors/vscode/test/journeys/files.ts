/** A file of several modules, an untitled one, and a bug that only a model could fix, with no key. */

import assert from "node:assert/strict";
import { write } from "../editor";
import type { Journey, Scene } from "../journey";

const gate = (name: string, body: string) =>
  `module ${name} (input [3:0] a, input [3:0] b, output [7:0] y);\n    assign y = ${body};\nendmodule\n`;
const bench = (name: string, expected: string) => `module ${name}_tb;
    reg [3:0] a, b; wire [7:0] y; integer i, errors = 0;
    ${name} dut (.a(a), .b(b), .y(y));
    initial begin
        for (i = 0; i < 256; i = i + 1) begin
            {a, b} = i; #1;
            if (y !== (${expected})) errors = errors + 1;
        end
        $display("Mismatches: %0d in 256 samples", errors);
        $finish;
    end
endmodule
`;
const GATES = [gate("both", "a & b"), gate("either", "a ^ b"), gate("scramble", "8'd0")].join("\n");

export const journey: Journey = {
  folder: "gates",
  files: {
    "gates.v": GATES,
    "both_tb.v": bench("both", "a & b"),
    "either_tb.v": bench("either", "a | b"),
    "scramble_tb.v": bench("scramble", "{a, b} * {b, a} * 8'd37 + {a, a} % 8'd11"),
    "autochip.toml": "repair_seconds = 200",
    "sum_tb.v": bench("sum", "8'd0 + a + b"),
  },
  settings: { "editor.autoClosingBrackets": "never" },
  walk,
};

async function walk({ page, user, editor, onDisk, step }: Scene): Promise<void> {
  const diff = page.locator(".monaco-diff-editor").filter({ visible: true });

  await step("each module of a file has its own result, and the status bar follows the cursor", async () => {
    await user.goToEndOf("a & b");
    await user.status("both: passes 256/256").waitFor();
    await user.goToEndOf("a ^ b");
    await user.status("either: 175 mismatches").waitFor();
    await user.lens("175 mismatches").waitFor();
    await user.photograph("several-modules");
  });

  await step("a repair changes only the module at the cursor", async () => {
    await user.palette("Generate/Repair with AutoChip");
    await user.line("a | b", ".monaco-diff-editor .modified").waitFor();
    await user.titleButton("Accept").click();
    await diff.waitFor({ state: "hidden" });
    await user.goToEndOf("a | b");
    await user.status("either: passes 256/256").waitFor();
    await user.palette("File: Save All");
    await page.locator(".tab.dirty").waitFor({ state: "detached" });
    assert.equal(onDisk("gates.v"), GATES.replace("a ^ b", "a | b"));
    await user.clearNotifications();
  });

  await step("an untitled file is checked, finds its testbench and is repaired", async () => {
    await user.palette("View: Close All Editors");
    await user.palette("File: New Untitled Text File");
    await user.tab("Untitled-1").waitFor();
    await user.palette("Change Language Mode");
    await page.locator(".quick-input-box input").fill("verilog");
    await user.pick("(verilog)");
    await user.status("AutoChip").waitFor();
    await page.locator(".editor-instance .view-lines").click();
    await page.keyboard.insertText(gate("sum", "a - b"));
    await user.status(/sum: \d+ mismatches/).waitFor();
    await user.lens("Repair with AutoChip").click();
    await user.line("a + b", ".monaco-diff-editor .modified").waitFor();
    await user.photograph("untitled");
    await user.titleButton("Accept").click();
    await diff.waitFor({ state: "hidden" });
    await user.status("sum: passes 256/256").waitFor();
  });

  await step("where local repair fails, the message offers a key or a local model", async () => {
    write(editor.folder, { "autochip.toml": "repair_seconds = 0.5" });
    await user.clearNotifications();
    await user.openFile("gates.v");
    await user.goToEndOf("8'd0");
    await user.palette("Generate/Repair with AutoChip");
    const told = user.notification("there is no API key");
    for (const name of ["Set API Key", "Use a Local Model"]) await told.getByRole("button", { name }).waitFor();
    await user.photograph("no-key");
  });
}
