/** The question that tells rival fixes apart: its waveform beside the diff, and its answers to pick from. */

import * as path from "node:path";
import * as vscode from "vscode";
import { plain } from "./messages";
import { Previews } from "./previews";
import { SetupError, type Target } from "./protocol";
import type { QuestionInfo } from "./results";
import type { Server } from "./server";

const OTHER = "Another value...";

export interface Reply extends Target {
  reply: string;
  keep: boolean;
}

export class Questions implements vscode.Disposable {
  private readonly previews = new Previews("autochip-question");

  constructor(private readonly server: Server) {}

  /** Gives nothing if the user backs out. */
  async ask(target: Target): Promise<Reply | undefined> {
    const proposal = await this.server.ask("proposal", target);
    const question = proposal?.question;
    if (!question) throw new SetupError("AutoChip has no question about this module.", "no-proposal");
    const page = this.previews.uri("Question.txt", target.uri);
    // A quick pick cuts a long title short, and has no room for a waveform.
    if (question.waveform || question.opinion || question.text.length > 80) {
      const parts = [question.text.replaceAll(", then", ",\nthen"), question.waveform, question.opinion];
      this.previews.set(page, `${parts.filter(Boolean).join("\n\n")}\n`);
      await vscode.window.showTextDocument(page, { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true });
    }
    try {
      const reply = await pickReply(question);
      const keep = reply === undefined ? undefined : await pickKeep(question);
      if (reply === undefined || keep === undefined) return undefined;
      return { uri: target.uri, module: proposal.module, reply, keep };
    } finally {
      await this.previews.close(page);
    }
  }

  dispose(): void {
    this.previews.dispose();
  }
}

async function pickReply(question: QuestionInfo): Promise<string | undefined> {
  const title = plain(question.text);
  const items = question.options.map(({ label, steps }) => ({ label, description: plain(steps.join("; ")) }));
  if (question.width > 1) items.push({ label: OTHER, description: "" });
  const chosen = await vscode.window.showQuickPick(items, { title, ignoreFocusOut: true });
  if (chosen?.label !== OTHER) return chosen?.label;
  return vscode.window.showInputBox({ title, placeHolder: "Such as 12, 0x1f or 4'b1010", ignoreFocusOut: true });
}

async function pickKeep(question: QuestionInfo): Promise<boolean | undefined> {
  const items = [
    { label: "Keep it as a test vector", description: plain(path.basename(question.keep_in)), keep: true },
    { label: "Use it only this time", keep: false },
  ];
  const title = "A kept answer is checked with the testbench from now on";
  return (await vscode.window.showQuickPick(items, { title, ignoreFocusOut: true }))?.keep;
}
