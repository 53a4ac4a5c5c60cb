/** Ways in for a new user: the example, Doctor, and the status bar's menu. */

import { promises as fs } from "node:fs";
import * as path from "node:path";
import * as vscode from "vscode";
import { Previews } from "./previews";
import type { Server } from "./server";
import type { Status } from "./status";
import { designEditor } from "./targets";

export class Help implements vscode.Disposable {
  private readonly reports = new Previews("autochip-doctor");

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly server: Server,
    private readonly status: Status,
  ) {}

  /** A new copy each time, since the last one has probably been repaired, and may hold the user's own changes. */
  async example(): Promise<void> {
    const home = path.join(this.context.globalStorageUri.fsPath, "examples");
    await fs.mkdir(home, { recursive: true });
    const folder = await fs.mkdtemp(path.join(home, "pwm-"));
    await fs.cp(this.context.asAbsolutePath("dist/example"), folder, { recursive: true });
    await vscode.window.showTextDocument(vscode.Uri.file(path.join(folder, "pwm.v")), { preview: false });
  }

  async doctor(): Promise<void> {
    const { healthy, findings } = await this.server.ask("doctor", { uri: designEditor()?.document.uri.toString() });
    const marks = { ok: "✓", note: "•", problem: "✗" };
    const lines = findings.map(({ level, topic, text }) => `${marks[level]} ${topic.padEnd(10)}${text}`);
    const report = this.reports.uri("AutoChip Doctor", "");
    this.reports.set(
      report,
      [
        healthy ? "AutoChip is ready." : "AutoChip is not ready. Each line with ✗ says what to do.",
        "",
        ...lines,
        "",
      ].join("\n"),
    );
    await vscode.window.showTextDocument(report);
  }

  async menu(): Promise<void> {
    const entries: [label: string, command: string][] = [
      this.status.runs.length ? ["$(debug-stop) Cancel", "cancel"] : ["$(wand) Generate/Repair", "run"],
      ["$(type-hierarchy-sub) Show the last run", "showRun"],
      ["$(pulse) Show the waveform", "waveform"],
      ["$(play) Check", "check"],
      ["$(beaker) Measure the testbench's strength", "strength"],
      ["$(key) Set an API key", "setKey"],
      ["$(heart) Doctor", "doctor"],
      ["$(output) Show the log", "log"],
    ];
    const items = entries.map(([label, command]) => ({ label, command }));
    const chosen = await vscode.window.showQuickPick(items, { title: "AutoChip" });
    if (chosen) await vscode.commands.executeCommand(`autochip.ui.${chosen.command}`);
  }

  dispose(): void {
    this.reports.dispose();
  }
}
