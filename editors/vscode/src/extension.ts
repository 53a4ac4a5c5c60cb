/** What each command does. They are named `autochip.ui.*`, since the client registers the server's under `autochip.*`. */

import * as vscode from "vscode";
import { offerToAgents } from "./agents";
import { Drafts } from "./drafts";
import { Help } from "./help";
import { setKey } from "./keys";
import { guarded } from "./messages";
import { middleware } from "./middleware";
import type { Target } from "./protocol";
import { Questions } from "./questions";
import { Reviews } from "./reviews";
import { DESIGNS, Server } from "./server";
import { Status } from "./status";
import { selectedLines, targetOf } from "./targets";
import { Testing } from "./testing";
import { Views } from "./views";
import { Work } from "./work";

const ROUTED = [
  "run",
  "check",
  "cancel",
  "answer",
  "accept",
  "discard",
  "strength",
  "draftTestbench",
  "acceptDraft",
  "discardDraft",
];
let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("AutoChip", { log: true });
  const server = (running = new Server(context, log));
  const status = new Status(server);
  const reviews = new Reviews(server);
  const views = new Views(context.extensionUri, server, reviews);
  const drafts = new Drafts(server);
  const questions = new Questions(server);
  const work = new Work(server, status, reviews, drafts, questions);
  const help = new Help(context, server, status);
  server.middleware = middleware(status, new Map(ROUTED.map((name) => [`autochip.${name}`, `autochip.ui.${name}`])));

  const named = (given: unknown) => (given instanceof vscode.Uri ? undefined : (given as Target | undefined));
  const commands: Record<string, (given: unknown) => unknown> = {
    run: (given) => work.run({ scope: "design", ...targetOf(given) }),
    runSelection: () => work.run(selectedLines()),
    runWithModel: (given) => work.run({ scope: "design", ...targetOf(given), with_model: true }),
    check: (given) => work.check(targetOf(given)),
    cancel: (given) => work.cancel(named(given) ?? {}),
    strength: (given) => work.strength(targetOf(given)),
    draftTestbench: (given) => work.draft(targetOf(given)),
    acceptDraft: (given) => drafts.accept(named(given) ?? drafts.at(given)),
    discardDraft: (given) => drafts.discard(named(given) ?? drafts.at(given)),
    review: (given) => reviews.show(targetOf(given)),
    answer: (given) => work.answer(targetOf(given)),
    accept: (given) => reviews.accept(named(given) ?? reviews.at(given)),
    discard: (given) => reviews.discard(named(given) ?? reviews.at(given)),
    showRun: (given) => views.showRun(given),
    waveform: (given) => views.showWaveform(targetOf(given)),
    vcd: (given) => views.openVcd(targetOf(given)),
    setKey: () => setKey(context.secrets),
    doctor: () => help.doctor(),
    example: () => help.example(),
    menu: () => help.menu(),
    install: () => server.install(),
    restart: () => server.restart(),
    log: () => log.show(),
  };
  context.subscriptions.push(log, server, status, reviews, views, drafts, questions, help);
  context.subscriptions.push(new Testing(server), offerToAgents(context, server));
  for (const [name, run] of Object.entries(commands)) {
    context.subscriptions.push(
      vscode.commands.registerCommand(`autochip.ui.${name}`, (given) => guarded(() => run(given))),
    );
  }
  // A .v file in the workspace activates the extension for its tests, but it may be another language's.
  const isVerilog = (document: vscode.TextDocument) => vscode.languages.match(DESIGNS, document) > 0;
  const opening = vscode.workspace.onDidOpenTextDocument((document) => isVerilog(document) && start());
  const start = () => {
    opening.dispose();
    if (vscode.workspace.isTrusted) void guarded(() => server.start());
  };
  context.subscriptions.push(opening);
  if (vscode.workspace.textDocuments.some(isVerilog)) start();
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}
