/** Read-only documents for text that is not in any file yet. */

import * as vscode from "vscode";

export class Previews implements vscode.TextDocumentContentProvider, vscode.Disposable {
  private readonly texts = new Map<string, string>();
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;
  private readonly registration: vscode.Disposable;

  constructor(private readonly scheme: string) {
    this.registration = vscode.workspace.registerTextDocumentContentProvider(scheme, this);
  }

  /** `name` gives it its language, and `key` tells it from others of that name. */
  uri(name: string, key: string): vscode.Uri {
    return vscode.Uri.from({ scheme: this.scheme, path: `/${name}`, query: key });
  }

  set(uri: vscode.Uri, text: string): void {
    this.texts.set(uri.toString(), text);
    this.changed.fire(uri);
  }

  provideTextDocumentContent(uri: vscode.Uri): string | undefined {
    return this.texts.get(uri.toString());
  }

  /** The tabs that show it, alone or as the right side of a diff. */
  tabs(uri: vscode.Uri): vscode.Tab[] {
    const shown = ({ input }: vscode.Tab) =>
      input instanceof vscode.TabInputTextDiff
        ? input.modified
        : input instanceof vscode.TabInputText
          ? input.uri
          : undefined;
    return vscode.window.tabGroups.all
      .flatMap((group) => group.tabs)
      .filter((tab) => shown(tab)?.toString() === uri.toString());
  }

  async close(uri: vscode.Uri): Promise<void> {
    await vscode.window.tabGroups.close(this.tabs(uri));
    this.texts.delete(uri.toString());
  }

  dispose(): void {
    vscode.Disposable.from(this.registration, this.changed).dispose();
  }
}
