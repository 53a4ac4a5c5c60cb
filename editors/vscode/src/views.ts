/** The run view and the waveform, kept up to date while they are open. */

import * as path from "node:path";
import * as vscode from "vscode";
import { command, guarded, say } from "./messages";
import { Panel, type Press } from "./panel";
import { SetupError, type Target, type View } from "./protocol";
import type { Reviews } from "./reviews";
import type { Server } from "./server";
import { designEditor, sameUri, targetOf } from "./targets";

export class Views implements vscode.Disposable {
  private readonly run: Panel;
  private readonly waveform: Panel;
  private readonly listeners: vscode.Disposable[];
  private lastRun: string | undefined;
  private wanted: string | undefined;
  private drawing = false;

  constructor(
    extension: vscode.Uri,
    private readonly server: Server,
    private readonly reviews: Reviews,
  ) {
    this.run = new Panel("autochip.run", extension, (press, view) => this.pressed(press, view));
    this.waveform = new Panel("autochip.waveform", extension, (press, view) => this.pressed(press, view));
    this.listeners = [
      server.progress.event(({ run_dir, uri, module }) => {
        this.lastRun = run_dir;
        const view = this.run.view;
        if (view?.module === module && sameUri(view.uri, uri)) void guarded(() => this.redraw(run_dir));
      }),
      server.verdicts.event(({ uri, modules }) => {
        const view = this.waveform.view;
        const verdict = view && sameUri(view.uri, uri) && modules.find((one) => one.module === view.module);
        if (!verdict) return;
        if (verdict.explained) void guarded(() => this.redrawWaveform({ uri, module: view.module }));
        else if (verdict.status === "pass" && !verdict.stale) this.waveform.dispose();
      }),
    ];
  }

  /** The run named, or the last one of the module at the cursor, or else the last in this window. */
  async showRun(given: unknown): Promise<void> {
    const named = (given as { run_dir?: string } | undefined)?.run_dir;
    const run_dir = named ?? (designEditor() ? undefined : this.lastRun);
    const view = await this.server.ask("report", { ...(run_dir ? { run_dir } : targetOf(given)), inline: true });
    this.run.open(view);
    // A step that came while it was being drawn found no panel to update.
    if (view.run_dir && view.run_dir === this.lastRun) await this.redraw(view.run_dir);
  }

  async showWaveform(target: Target): Promise<void> {
    const options = { location: vscode.ProgressLocation.Window, title: "AutoChip: tracing" };
    this.waveform.open(
      await vscode.window.withProgress(options, () => this.server.ask("waveform", { ...target, inline: true })),
    );
  }

  async openVcd(target: Target): Promise<void> {
    const options = { location: vscode.ProgressLocation.Notification, title: "AutoChip: simulating" };
    const file = vscode.Uri.file(
      (await vscode.window.withProgress(options, () => this.server.ask("vcd", target))).path,
    );
    // This picks a waveform viewer, where the user has an extension with one.
    await vscode.commands.executeCommand("vscode.open", file);
    if (vscode.window.activeTextEditor?.document.uri.toString() !== file.toString()) return;
    say("info", "To see this as waves, open it in GTKWave or Surfer, or install an extension that shows VCD files.", {
      ...(vscode.env.remoteName ? {} : { "Open in Its Program": () => vscode.env.openExternal(file) }),
      "Copy Its Path": () => vscode.env.clipboard.writeText(file.fsPath),
    });
  }

  dispose(): void {
    vscode.Disposable.from(this.run, this.waveform, ...this.listeners).dispose();
  }

  /** Steps come in bursts, so one drawing is under way at a time, and the last step is always drawn. */
  private async redraw(runDir: string): Promise<void> {
    this.wanted = runDir;
    if (this.drawing) return;
    this.drawing = true;
    try {
      while (this.wanted) {
        const run_dir: string = this.wanted;
        this.wanted = undefined;
        this.run.update(await this.server.ask("report", { run_dir, inline: true }));
      }
    } finally {
      this.drawing = false;
    }
  }

  private async redrawWaveform(target: Target): Promise<void> {
    try {
      this.waveform.update(await this.server.ask("waveform", { ...target, inline: true }));
    } catch (error) {
      // The user has typed on, and the next verdict brings the next picture.
      if (!(error instanceof SetupError)) throw error;
    }
  }

  private pressed({ action, candidate, file, line }: Press, { uri, module, run_dir }: View): unknown {
    switch (action) {
      case "diff":
        return this.reviews.show({ uri, module, run_dir: run_dir ?? undefined, candidate });
      case "apply":
        return this.reviews.accept({ uri, module, run_dir: run_dir ?? undefined, candidate });
      case "save":
        return this.save(uri, module, run_dir ?? undefined);
      case "reveal": {
        const selection = new vscode.Range(Number(line) - 1, 0, Number(line), 0);
        return vscode.window.showTextDocument(vscode.Uri.file(file ?? ""), {
          viewColumn: vscode.ViewColumn.One,
          selection,
        });
      }
      case "run":
      case "cancel":
      case "vcd":
        return command(`autochip.ui.${action}`, { uri, module })();
      default:
        return undefined;
    }
  }

  private async save(uri: string, module: string, run_dir: string | undefined): Promise<void> {
    const defaultUri = vscode.Uri.joinPath(vscode.Uri.parse(uri), "..", `${module.replace(/\W/g, "_")}-run.html`);
    const file = await vscode.window.showSaveDialog({ defaultUri, filters: { HTML: ["html"] } });
    if (!file) return;
    await this.server.ask("report", { run_dir, out: file.fsPath });
    say("info", `Saved ${path.basename(file.fsPath)}. It holds the module's source and the model's replies.`);
  }
}
