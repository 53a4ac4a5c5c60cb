/** Each module's verdict, and the status bar item that shows it with the spend. */

import * as vscode from "vscode";
import { plain } from "./messages";
import type { Progress, ModuleVerdict, Target } from "./protocol";
import type { Server } from "./server";
import { designEditor } from "./targets";

export class Status implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem("autochip", vscode.StatusBarAlignment.Left);
  private readonly byFile = new Map<string, ModuleVerdict[]>();
  private readonly searches = new Map<string, Progress>();
  private readonly costs = new Map<string | symbol, number | null>();
  private inSight = false;
  private readonly listeners: vscode.Disposable[];

  constructor(server: Server) {
    this.item.name = "AutoChip";
    this.item.command = "autochip.ui.menu";
    this.listeners = [
      server.verdicts.event(({ uri, modules }) => {
        this.byFile.set(vscode.Uri.parse(uri).toString(), modules);
        this.show();
      }),
      server.progress.event((progress) => {
        if (progress.finished) this.searches.delete(progress.run_dir);
        else this.searches.set(progress.run_dir, progress);
        this.spent(progress.cost_usd, progress.run_dir);
      }),
      server.stopped.event(() => {
        this.byFile.clear();
        this.searches.clear();
        this.show();
      }),
      vscode.window.onDidChangeActiveTextEditor(() => this.show()),
      vscode.window.onDidChangeVisibleTextEditors(() => this.show()),
      // This is also how a change of a document's language is announced.
      vscode.workspace.onDidOpenTextDocument(() => this.show()),
      vscode.window.onDidChangeTextEditorSelection(() => this.show()),
    ];
    this.show();
  }

  /** The named module's, or that of the one at or below the line, since a module's comment counts as part of it. */
  verdictOf({ uri, module, line = 0 }: Target): ModuleVerdict | undefined {
    const modules = this.byFile.get(vscode.Uri.parse(uri).toString()) ?? [];
    return module
      ? modules.find((one) => one.module === module)
      : (modules.find((one) => line <= one.end_line) ?? modules.at(-1));
  }

  /** The folders of the searches under way. */
  get runs(): string[] {
    return [...this.searches.keys()];
  }

  /** `work` names a search, whose cost is reported again as it grows. */
  spent(dollars: number | null, work: string | symbol = Symbol()): void {
    this.costs.set(work, dollars);
    this.show();
  }

  /** For a search that failed before it could say that it had finished. */
  ended(runDir: string): void {
    this.searches.delete(runDir);
    this.show();
  }

  dispose(): void {
    vscode.Disposable.from(this.item, ...this.listeners).dispose();
  }

  private show(): void {
    const editor = designEditor();
    if (this.inSight !== Boolean(editor)) {
      // For the palette, whose commands also apply while a panel or a diff beside the design has the focus.
      void vscode.commands.executeCommand("setContext", "autochip.designInSight", (this.inSight = Boolean(editor)));
    }
    const [search] = this.searches.values();
    const verdict =
      editor && this.verdictOf({ uri: editor.document.uri.toString(), line: editor.selection.active.line });
    const spend = this.spend();
    if (search) {
      this.item.text = `$(sync~spin) ${plain(`${search.module}: ${search.text}`)}`;
    } else if (verdict) {
      const icon =
        verdict.stale || !verdict.status ? "circle-large-outline" : verdict.status === "pass" ? "pass" : "error";
      this.item.text = `$(${icon}) ${plain(`${verdict.module}: ${verdict.label}`)}${spend && ` · ${spend}`}`;
    } else {
      this.item.text = `$(${vscode.workspace.isTrusted ? "chip" : "shield"}) AutoChip${spend && ` · ${spend}`}`;
    }
    this.item.tooltip = `AutoChip: ${spend || "nothing"} spent in this window`;
    if (editor || search) this.item.show();
    else this.item.hide();
  }

  private spend(): string {
    const costs = [...this.costs.values()];
    const sum = costs.reduce<number>((total, cost) => total + (cost ?? 0), 0);
    const known = sum ? `$${sum.toFixed(sum < 0.001 ? 4 : sum < 0.1 ? 3 : 2)}` : "";
    return [known, costs.includes(null) ? "an unknown cost" : ""].filter(Boolean).join(" and ");
  }
}
