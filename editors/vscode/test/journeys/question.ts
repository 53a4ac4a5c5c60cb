/** A fix that is only a guess says so, and the answer to its question picks the right one. */

import assert from "node:assert/strict";
import type { Journey, Scene } from "../journey";

const DESIGN = `// Compare two numbers.
module cmp (input [3:0] a, input [3:0] b, output y);
    assign y = a < b;
endmodule
`;
// No row has a equal to b, so both > and >= pass.
const TESTBENCH = `module cmp_tb;
    reg [3:0] a, b; wire y; integer errors = 0;
    cmp dut (.a(a), .b(b), .y(y));
    task check(input [3:0] p, input [3:0] q, input want);
        begin a = p; b = q; #1 if (y !== want) errors = errors + 1; end
    endtask
    initial begin
        check(5, 3, 1); check(2, 9, 0); check(12, 11, 1); check(6, 7, 0); check(8, 1, 1);
        if (errors == 0) $display("PASS"); else $display("FAIL: %0d errors", errors);
        $finish;
    end
endmodule
`;

export const journey: Journey = {
  folder: "question",
  files: { "cmp.v": DESIGN, "cmp_tb.v": TESTBENCH },
  walk,
};

async function walk({ page, user, onDisk, step }: Scene): Promise<void> {
  await step("a guess reads as one", async () => {
    await user.lens("Repair with AutoChip").click();
    await user.line("a >", ".monaco-diff-editor .modified").waitFor();
    await user.tab("but so do").waitFor();
  });

  await step("the answer picks the fix, and is kept as a vector", async () => {
    await user.answer("a guess", "Answer");
    await page.locator(".quick-input-title", { hasText: "with a=0 and b=0, should `y` be" }).waitFor();
    await user.photograph("question");
    await user.pick("a >= b");
    await user.pick("Keep it as a test vector");
    await user.line("a >= b", ".monaco-diff-editor .modified").waitFor();
    await user.tab("likely right").waitFor();
    assert.match(onDisk("cmp_tb.answers"), /^cmp: a=0 b=0 -> y=1$/m);
  });

  await step("the accepted fix passes the stronger test", async () => {
    await user.titleButton("Accept").click();
    await user.status("cmp: passes").waitFor();
    await user.line("a >= b").waitFor();
  });
}
