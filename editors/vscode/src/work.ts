/** The commands that take a while: each shows progress with a Cancel button, and then says how it ended. */

import * as vscode from "vscode";
import type { Drafts } from "./drafts";
import { type Buttons, command, commandLink, cure, guarded, plain, say } from "./messages";
import type { Answers, RunOptions, Target } from "./protocol";
import type { Questions } from "./questions";
import type { Reviews } from "./reviews";
import type { Server } from "./server";
import type { Status } from "./status";
import { fileName } from "./targets";

export class Work {
  private readonly claimed = new Set<string>();

  constructor(
    private readonly server: Server,
    private readonly status: Status,
    private readonly reviews: Reviews,
    private readonly drafts: Drafts,
    private readonly questions: Questions,
  ) {}

  async run(options: RunOptions): Promise<void> {
    await this.present(await this.ask("run", options, "AutoChip"));
  }

  async answer(target: Target): Promise<void> {
    const reply = await this.questions.ask(target);
    const result = reply && (await this.ask("answer", reply, "AutoChip"));
    if (result) await this.present(result);
  }

  private async present(result: Answers["run"]): Promise<void> {
    const { uri, module, run_dir } = result;
    const level = result.status === "pass" ? "info" : result.stop_reason === "provider-error" ? "error" : "warning";
    const showRun: Buttons = run_dir ? { "Show Run": command("autochip.ui.showRun", { run_dir }) } : {};
    if (result.proposal) {
      await this.reviews.show({ uri, module });
      const answer: Buttons = result.proposal.question ? { Answer: () => this.answer({ uri, module }) } : {};
      say(level, result.summary, {
        ...answer,
        Accept: () => this.reviews.accept({ uri, module }, run_dir),
        Discard: () => this.reviews.discard({ uri, module }),
        ...cure(result.code),
        ...showRun,
      });
    } else {
      say(result.stop_reason === "cancelled" ? "info" : level, result.summary, {
        ...cure(result.status),
        ...cure(result.code || result.stop_reason),
        ...showRun,
      });
    }
  }

  async check(target: Target): Promise<void> {
    const { status, summary, module, explanation } = await this.ask("check", target, "AutoChip is checking");
    const waveform: Buttons = explanation
      ? { "Show Waveform": command("autochip.ui.waveform", { uri: target.uri, module }) }
      : {};
    say(status === "pass" ? "info" : "warning", summary, { ...cure(status), ...waveform });
  }

  async cancel(target: Partial<Target>): Promise<void> {
    const { cancelled } = await this.server.ask("cancel", target);
    if (!cancelled) say("info", "AutoChip has nothing to cancel.");
  }

  async strength(target: Target): Promise<void> {
    const { summary, weak } = await this.ask("strength", target, "AutoChip is seeding bugs");
    say(weak ? "warning" : "info", summary);
  }

  async draft(target: Target): Promise<void> {
    const draft = await this.ask("draftTestbench", target, "AutoChip is drafting a testbench");
    this.status.spent(draft.cost_usd);
    if (draft.text === null) {
      say("warning", draft.summary);
      return;
    }
    await this.drafts.show({ uri: target.uri, module: draft.module }, draft.path, draft.text, draft.summary);
  }

  /** Cancelling is a command of its own: cancelling the request would lose the best candidate so far. */
  private async ask<Name extends keyof Answers>(name: Name, target: Target, title: string): Promise<Answers[Name]> {
    await this.server.start();
    const options = { location: vscode.ProgressLocation.Notification, title, cancellable: true };
    const others = this.status.runs;
    return vscode.window.withProgress(options, async (notification, token) => {
      let runDir: string | undefined;
      const { uri, module } = target;
      notification.report({ message: plain(module ?? fileName(uri)) });
      const listeners = vscode.Disposable.from(
        this.server.progress.event((step) => {
          // A search that starts in a testbench is reported for its design, so it is known by being new.
          const isNew =
            (name === "run" || name === "answer") && !others.includes(step.run_dir) && !this.claimed.has(step.run_dir);
          if (runDir ? step.run_dir !== runDir : !isNew) return;
          this.claimed.add(step.run_dir);
          runDir = step.run_dir;
          const link = commandLink("autochip.ui.showRun", { run_dir: runDir });
          notification.report({ message: `${plain(`${step.module} · ${step.text}`)} · [Show run](${link})` });
        }),
        token.onCancellationRequested(() => guarded(() => this.server.ask("cancel", { uri, module }))),
      );
      try {
        return await this.server.ask(name, target);
      } finally {
        listeners.dispose();
        if (runDir) this.status.ended(runDir);
      }
    });
  }
}
