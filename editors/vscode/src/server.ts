/** The language server: finding it, keeping it running, and asking it. */

import { homedir } from "node:os";
import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";
import { Environment } from "./environment";
import { storedKeys } from "./keys";
import { command, guarded, say } from "./messages";
import { findProgram } from "./programs";
import { type Answers, type Notifications, type Refusal, SetupError } from "./protocol";
import { programSetting, serverSettings } from "./settings";

export const DESIGNS = ["verilog", "systemverilog"].flatMap((language) =>
  ["file", "untitled"].map((scheme) => ({ language, scheme })),
);

export class Server implements vscode.Disposable {
  readonly verdicts = new vscode.EventEmitter<Notifications["standing"]>();
  readonly progress = new vscode.EventEmitter<Notifications["progress"]>();
  readonly testResult = new vscode.EventEmitter<Notifications["testResult"]>();
  readonly installed = new vscode.EventEmitter<void>();
  /** Whatever the last server said no longer holds. */
  readonly stopped = new vscode.EventEmitter<void>();
  middleware: lsp.Middleware = {};
  private readonly environment: Environment;
  private client: Promise<lsp.LanguageClient> | undefined;
  private installing: Promise<void> | undefined;
  /** At hand, since the client starts a crashed server again by itself and cannot wait for the secret storage. */
  private keys: Record<string, string> = {};
  private readonly listeners: vscode.Disposable[];

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly log: vscode.LogOutputChannel,
  ) {
    this.environment = new Environment(context, log);
    this.listeners = [
      vscode.workspace.onDidGrantWorkspaceTrust(() => guarded(() => this.start())),
      vscode.workspace.onDidChangeConfiguration((change) => guarded(() => this.configure(change))),
      context.secrets.onDidChange(() => guarded(() => this.sendKeys())),
    ];
  }

  /** After a failure, the next call tries again. */
  start(): Promise<lsp.LanguageClient> {
    return (this.client ??= this.launch().catch((error: unknown) => {
      this.client = undefined;
      throw error;
    }));
  }

  async stop(): Promise<void> {
    const client = await this.started();
    this.client = undefined;
    await client
      ?.dispose()
      .catch((error: unknown) => this.log.warn(`The server did not stop cleanly: ${String(error)}`));
  }

  async restart(): Promise<void> {
    await this.stop();
    await this.start();
  }

  install(): Promise<void> {
    return (this.installing ??= this.environment
      .install()
      .then(() => this.installed.fire())
      .then(() => this.restart())
      .finally(() => (this.installing = undefined)));
  }

  /** Throws a `SetupError` for what the user has to mend. */
  async ask<Name extends keyof Answers>(
    name: Name,
    options: object,
    token?: vscode.CancellationToken,
  ): Promise<Answers[Name]> {
    await this.installing;
    if ((await this.start()).state === lsp.State.Stopped) await this.restart();
    const client = await this.start();
    const request = { command: `autochip.${name}`, arguments: [options] };
    const answer: unknown = await client.sendRequest(lsp.ExecuteCommandRequest.type, request, token);
    if (isRefusal(answer)) throw new SetupError(answer.message, answer.code);
    return answer as Answers[Name];
  }

  dispose(): void {
    vscode.Disposable.from(...this.listeners, this.verdicts, this.progress, this.stopped).dispose();
    vscode.Disposable.from(this.testResult, this.installed).dispose();
  }

  private async started(): Promise<lsp.LanguageClient | undefined> {
    return this.client?.catch(() => undefined);
  }

  private async configure(change: vscode.ConfigurationChangeEvent): Promise<void> {
    if (change.affectsConfiguration("autochip.serverPath")) {
      await this.restart();
    } else if (change.affectsConfiguration("autochip")) {
      const settings = { autochip: serverSettings(this.context.extension) };
      await (await this.started())?.sendNotification(lsp.DidChangeConfigurationNotification.type, { settings });
    }
  }

  private async sendKeys(): Promise<void> {
    this.keys = await storedKeys(this.context.secrets);
    if (await this.started()) await this.ask("setKeys", { keys: this.keys });
  }

  async program(): Promise<string> {
    const named = programSetting("serverPath");
    const found = named
      ? await findProgram(named)
      : ((await this.environment.server()) ?? (await findProgram("autochip-lsp")));
    if (found) return found;
    if (named) {
      throw new SetupError(
        `autochip.serverPath names ${named}, which is not a program. Give its full path, or clear it.`,
        "bad-server",
      );
    }
    throw new SetupError(
      "AutoChip needs its server. Install it into a private Python environment? pip will download its dependencies.",
      "no-server",
    );
  }

  private async launch(): Promise<lsp.LanguageClient> {
    if (!vscode.workspace.isTrusted) {
      throw new SetupError(
        "AutoChip runs this folder's testbenches, so it waits until you trust the folder.",
        "untrusted",
      );
    }
    const program = await this.program();
    this.keys = await storedKeys(this.context.secrets);
    this.log.info(`Starting ${program}`);
    // Not in the workspace, where Windows would look first for any program that the server starts.
    const executable = { command: program, args: ["--stdio"], options: { cwd: homedir() } };
    const client = new lsp.LanguageClient("autochip", "AutoChip", executable, {
      documentSelector: DESIGNS,
      outputChannel: this.log,
      traceOutputChannel: neverTracing(this.log),
      revealOutputChannelOn: lsp.RevealOutputChannelOn.Never,
      middleware: this.middleware,
      initializationOptions: () => ({
        ...serverSettings(this.context.extension),
        keys: this.keys,
        client: { notifications: true, messages: true, progress: true },
      }),
    });
    client.onNotification("autochip/standing", (news: Notifications["standing"]) => this.verdicts.fire(news));
    client.onNotification("autochip/progress", (news: Notifications["progress"]) => this.progress.fire(news));
    client.onNotification("autochip/testResult", (news: Notifications["testResult"]) => this.testResult.fire(news));
    client.onNotification(lsp.ShowMessageNotification.type, ({ type, message }) => {
      const level = type === lsp.MessageType.Error ? "error" : type === lsp.MessageType.Warning ? "warning" : "info";
      say(level, message, level === "error" ? { Doctor: command("autochip.ui.doctor") } : {});
    });
    client.onDidChangeState(({ newState }) => {
      if (newState === lsp.State.Stopped) this.stopped.fire();
    });
    await client.start().catch(() => {
      throw new SetupError(
        `${program} did not start. The log says why; "AutoChip: Install the Server" makes a new one.`,
        "bad-server",
      );
    });
    return client;
  }
}

function isRefusal(answer: unknown): answer is Refusal {
  return (answer as Partial<Refusal> | null)?.status === "setup-error";
}

/** At the level Trace the client would write whole messages to the log, keys included. */
function neverTracing(log: vscode.LogOutputChannel): vscode.LogOutputChannel {
  return { ...log, logLevel: vscode.LogLevel.Info, onDidChangeLogLevel: () => vscode.Disposable.from() };
}
