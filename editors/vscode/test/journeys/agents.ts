/** The editor starts the MCP server that the extension offers, and finds its tools. */

import { write } from "../editor";
import type { Journey, Scene } from "../journey";

export const journey: Journey = {
  folder: "agents",
  files: { "wire.v": "module through(input a, output y);\n  assign y = a;\nendmodule\n" },
  walk,
};

async function walk({ page, user, editor, step }: Scene): Promise<void> {
  // The editor's chat stays off, since it would call its maker. A key stands in for the chat's Start Server.
  const binding = { key: "ctrl+alt+m", command: "workbench.mcp.startServer", args: "*" };
  write(editor.data, { "User/keybindings.json": JSON.stringify([binding]) });

  await step("the editor starts the server and discovers its tools", async () => {
    await user.status("through").waitFor();
    const channel = page.locator(".quick-input-list .monaco-list-row", { hasText: "MCP: AutoChip" });
    await page.keyboard.press("Control+Alt+m");
    await user.palette("Output: Show Output Channels...");
    await page.locator(".quick-input-box input").fill("MCP: Auto");
    await channel.click();
    await user.line("Discovered 6 tools", ".output-view").waitFor();
  });
}
