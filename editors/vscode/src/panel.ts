/** A webview that shows what the server has drawn, and reports the buttons pressed in it. */

import { randomBytes } from "node:crypto";
import * as vscode from "vscode";
import { guarded } from "./messages";
import type { View } from "./protocol";

/** A button's `data-*` attributes. */
export type Press = Partial<Record<"action" | "candidate" | "file" | "line", string>>;

export class Panel implements vscode.Disposable {
  view: View | undefined;
  private panel: vscode.WebviewPanel | undefined;

  constructor(
    private readonly kind: string,
    private readonly extension: vscode.Uri,
    private readonly pressed: (press: Press, view: View) => unknown,
  ) {}

  open(view: View): void {
    this.panel ??= this.create();
    this.panel.reveal();
    this.update(view);
  }

  /** Does nothing once the user has closed it. */
  update(view: View): void {
    if (!this.panel) return;
    this.view = view;
    this.panel.title = view.title;
    void this.panel.webview.postMessage(view);
  }

  dispose(): void {
    this.panel?.dispose();
  }

  private create(): vscode.WebviewPanel {
    const dist = vscode.Uri.joinPath(this.extension, "dist");
    const panel = vscode.window.createWebviewPanel(this.kind, "AutoChip", vscode.ViewColumn.Two, {
      enableScripts: true,
      enableForms: false,
      enableFindWidget: true,
      retainContextWhenHidden: true,
      localResourceRoots: [dist],
    });
    const nonce = randomBytes(16).toString("hex");
    const policy = `default-src 'none'; style-src 'nonce-${nonce}'; script-src 'nonce-${nonce}'; base-uri 'none'; form-action 'none'`;
    const script = panel.webview.asWebviewUri(vscode.Uri.joinPath(dist, "webview.js")).toString();
    panel.iconPath = vscode.Uri.joinPath(this.extension, "icon.png");
    panel.webview.html = `<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">
      <meta http-equiv="Content-Security-Policy" content="${policy}"><style id="style" nonce="${nonce}"></style></head>
      <body><div id="view"></div><script nonce="${nonce}" src="${script}"></script></body></html>`;
    panel.webview.onDidReceiveMessage((press: Press) =>
      guarded(() => this.view && (press.action === "ready" ? this.update(this.view) : this.pressed(press, this.view))),
    );
    panel.onDidDispose(() => (this.panel = this.view = undefined));
    return panel;
  }
}
