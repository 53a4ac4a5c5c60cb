/** A model's draft of a testbench, shown read-only until the user adds or discards it. */

import * as path from "node:path";
import * as vscode from "vscode";
import { say } from "./messages";
import { Previews } from "./previews";
import { SetupError, type Target } from "./protocol";
import type { Server } from "./server";
import { sameUri } from "./targets";

export class Drafts implements vscode.Disposable {
  private readonly previews = new Previews("autochip-draft");
  private readonly open = new Map<string, Target>();

  constructor(private readonly server: Server) {}

  async show(target: Target, file: string, text: string, summary: string): Promise<void> {
    const preview = this.previews.uri(path.basename(file), file);
    this.open.set(preview.toString(), target);
    this.previews.set(preview, text);
    await vscode.window.showTextDocument(preview, { viewColumn: vscode.ViewColumn.Two });
    say("info", summary, { "Add the Testbench": () => this.accept(target), Discard: () => this.discard(target) });
  }

  /** The draft that a button in the title bar, or the palette, means. */
  at(given: unknown): Target {
    const preview = given instanceof vscode.Uri ? given : vscode.window.activeTextEditor?.document.uri;
    const target = this.open.get(preview?.toString() ?? "");
    if (!target) throw new SetupError("This draft is out of date. Draft the testbench again.", "no-draft");
    return target;
  }

  async accept(target: Target): Promise<void> {
    const { uri, summary } = await this.server.ask("acceptDraft", target);
    await vscode.window.showTextDocument(vscode.Uri.parse(uri), { viewColumn: vscode.ViewColumn.Two, preview: false });
    await this.close(target);
    say("info", summary);
  }

  async discard(target: Target): Promise<void> {
    await this.server.ask("discardDraft", target);
    await this.close(target);
  }

  dispose(): void {
    this.previews.dispose();
  }

  private async close({ uri, module }: Target): Promise<void> {
    for (const [preview, target] of this.open) {
      if (target.module === module && sameUri(target.uri, uri)) {
        this.open.delete(preview);
        await this.previews.close(vscode.Uri.parse(preview));
      }
    }
  }
}
