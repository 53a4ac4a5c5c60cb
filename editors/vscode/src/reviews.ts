/** A proposal or any candidate as a diff against each file that it changes, with Accept and Discard. */

import * as vscode from "vscode";
import { confirm, guarded, say } from "./messages";
import { Previews } from "./previews";
import { type Choice, type Proposal, SetupError } from "./protocol";
import type { Server } from "./server";
import { fileName, sameUri } from "./targets";

interface Review {
  choice: Choice;
  /** The file that this diff shows. */
  file: string;
  preview: vscode.Uri;
  proposal: Proposal;
}

function showFirstChange(editor: vscode.TextEditor, source: string): void {
  const now = editor.document.getText().split(/\r?\n/);
  const line = source.split(/\r?\n/).findIndex((text, number) => text !== now[number]);
  const range = editor.document.validateRange(new vscode.Range(Math.max(line, 0), 0, Math.max(line, 0), 0));
  editor.revealRange(range, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
}

export class Reviews implements vscode.Disposable {
  private readonly previews = new Previews("autochip-proposal");
  private readonly open = new Map<string, Review>();
  private readonly listener: vscode.Disposable;

  constructor(private readonly server: Server) {
    this.listener = server.verdicts.event(({ uri }) => guarded(() => this.follow(uri)));
  }

  /** The first file's diff is opened last, so that it has the focus. */
  async show(wanted: Choice): Promise<void> {
    const { choice, proposal } = await this.fetch(wanted);
    const { changes } = proposal;
    for (const [index, { uri: file, source }] of [...changes.entries()].reverse()) {
      const { document, viewColumn } = await this.reveal(file);
      const name = fileName(file);
      const preview = this.previews.uri(/\.s?vh?$/.test(name) ? name : `${name}.v`, JSON.stringify([choice, index]));
      this.open.set(preview.toString(), { choice, file, preview, proposal });
      this.previews.set(preview, source);
      const part = changes.length > 1 ? ` (${index + 1} of ${changes.length} files)` : "";
      // The confidence comes first, since a narrow tab shows only the start.
      const headline = proposal.headline.split(" · ").reverse().join(" · ");
      const title = `${name}${part} ↔ ${choice.candidate ? proposal.earned : headline}`;
      const options = { viewColumn, preview: changes.length === 1 };
      await vscode.commands.executeCommand("vscode.diff", document.uri, preview, title, options);
    }
  }

  /** The review that a button in a diff's title bar, or the palette, means. */
  at(given: unknown): Choice {
    const input = vscode.window.tabGroups.activeTabGroup.activeTab?.input;
    const uri =
      given instanceof vscode.Uri ? given : input instanceof vscode.TabInputTextDiff ? input.modified : undefined;
    const review = uri && this.open.get(uri.toString());
    if (!review) throw new SetupError('This diff is out of date. Run "AutoChip: Review the Proposal".', "no-proposal");
    return review.choice;
  }

  /** With `from`, only that run's proposal is accepted: a notification can outlive the proposal that it announced. */
  async accept(wanted: Choice, from?: string | null): Promise<void> {
    const { choice, proposal } = await this.fetch(wanted);
    if (from !== undefined && proposal.run_dir !== from) {
      await this.show(choice);
      say("warning", `A later search has replaced that proposal. This is the one for ${proposal.module} now.`);
      return;
    }
    const documents = await Promise.all(
      proposal.changes.map(async ({ uri }) => vscode.workspace.openTextDocument(vscode.Uri.parse(uri))),
    );
    if (proposal.changes.every(({ source }, index) => documents[index]?.getText() === source)) {
      await this.close(choice);
      say("info", `${proposal.module} already has this text.`);
      return;
    }
    const question = `Replace your edits to ${proposal.module}?`;
    const detail = "The module has changed since the search began. Undo brings your version back.";
    if (proposal.replaces_edits && !(await confirm(question, detail, "Replace"))) return;
    for (const { uri, source } of [...proposal.changes].reverse()) showFirstChange(await this.reveal(uri), source);
    const { applied } = await this.server.ask("accept", { ...choice, replace_edits: proposal.replaces_edits });
    if (!applied)
      throw new SetupError("The editor refused the edit. Check that the file is writable, and accept again.", "setup");
    await this.close(choice);
    await vscode.commands.executeCommand("setContext", "autochip.accepted", true);
  }

  /** A candidate stays in its run's record, so for one there is only a diff to close. */
  async discard(wanted: Choice): Promise<void> {
    const { choice } = await this.fetch(wanted);
    if (!choice.candidate) await this.server.ask("discard", choice);
    await this.close(choice);
  }

  dispose(): void {
    vscode.Disposable.from(this.previews, this.listener).dispose();
  }

  /** The choice comes back in one spelling, with its module named, so that equal choices share a diff. */
  private async fetch(wanted: Choice): Promise<{ choice: Choice; proposal: Proposal }> {
    const proposal = await this.server.ask("proposal", wanted);
    if (!proposal) {
      const cause = wanted.candidate
        ? "The file no longer has the module of this run."
        : "No proposal is waiting for this module.";
      throw new SetupError(cause, "no-proposal");
    }
    const { run_dir, candidate } = wanted;
    return {
      choice: { uri: vscode.Uri.parse(wanted.uri).toString(), module: proposal.module, run_dir, candidate },
      proposal,
    };
  }

  /** In a tab of its own, so that closing the diff neither asks to save nor leaves the edit out of sight. */
  private async reveal(uri: string): Promise<vscode.TextEditor> {
    const group = vscode.window.tabGroups.all.find(({ tabs }) =>
      tabs.some(({ input }) => input instanceof vscode.TabInputText && sameUri(input.uri.toString(), uri)),
    );
    const viewColumn = group?.viewColumn ?? vscode.ViewColumn.One;
    return vscode.window.showTextDocument(vscode.Uri.parse(uri), { viewColumn, preview: false });
  }

  private async close(choice: Choice): Promise<void> {
    for (const [key, review] of this.open) {
      if (JSON.stringify(review.choice) === JSON.stringify(choice)) {
        this.open.delete(key);
        await this.previews.close(review.preview);
      }
    }
  }

  /** Keeps each diff true while its file is edited, and closes it once its proposal has gone or been replaced. */
  private async follow(uri: string): Promise<void> {
    for (const review of [...this.open.values()]) {
      const concerned = sameUri(review.choice.uri, uri) || sameUri(review.file, uri);
      if (!concerned || !this.previews.tabs(review.preview).length) continue;
      const before = review.proposal;
      const now = await this.server.ask("proposal", review.choice);
      if (this.open.get(review.preview.toString()) !== review) continue;
      const change = now?.changes.find((one) => sameUri(one.uri, review.file));
      if (change && now?.run_dir === before.run_dir && now.earned === before.earned)
        this.previews.set(review.preview, change.source);
      else await this.close(review.choice);
    }
  }
}
