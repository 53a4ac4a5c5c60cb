/** The Testing view: the tests that `autochip check` finds, and each failure on its suspect lines. */

import * as vscode from "vscode";
import { guarded, plain } from "./messages";
import type { ListedTest, ResultNotice } from "./results";
import type { Server } from "./server";

const WATCHED = "**/{*.v,*.sv,*.vh,*.svh,*.f,test*.py,Makefile,autochip.toml}";
const SETTLE_MS = 1000;
const SUSPECTS = 3;
const NOT_JUDGED = ["no-testbench", "no-verdict", "testbench-error"];

export class Testing implements vscode.Disposable {
  private readonly controller = vscode.tests.createTestController("autochip", "AutoChip");
  private readonly owned: { dispose(): unknown }[] = [this.controller];
  private watcher: vscode.FileSystemWatcher | undefined;
  private timer: NodeJS.Timeout | undefined;
  /** The server runs one set of tests at a time. */
  private queue: Promise<void> = Promise.resolve();

  constructor(private readonly server: Server) {
    this.controller.resolveHandler = this.controller.refreshHandler = () => guarded(() => this.list());
    for (const cache of [true, false]) {
      const label = cache ? "Run" : "Run, Even If Unchanged";
      const run = (request: vscode.TestRunRequest, token: vscode.CancellationToken) =>
        (this.queue = this.queue.then(() => guarded(() => this.run(request, token, cache))));
      this.controller.createRunProfile(label, vscode.TestRunProfileKind.Run, run, cache);
    }
  }

  dispose(): void {
    clearTimeout(this.timer);
    vscode.Disposable.from(...this.owned).dispose();
  }

  private async list(): Promise<void> {
    if (!vscode.workspace.isTrusted || !vscode.workspace.workspaceFolders) return;
    this.watch();
    const { tests } = await this.server.ask("tests", {});
    this.controller.items.replace(tests.map((test) => this.item(test)));
  }

  private item(test: ListedTest): vscode.TestItem {
    const { uri, range } = location(test);
    const item = this.controller.items.get(test.id) ?? this.controller.createTestItem(test.id, plain(test.name), uri);
    item.range = range;
    item.description = plain(vscode.workspace.asRelativePath(uri));
    return item;
  }

  private watch(): void {
    if (this.watcher) return;
    const watcher = (this.watcher = vscode.workspace.createFileSystemWatcher(WATCHED));
    const changed = () => {
      clearTimeout(this.timer);
      this.timer = setTimeout(() => void this.list().catch(() => undefined), SETTLE_MS);
    };
    this.owned.push(watcher, watcher.onDidCreate(changed), watcher.onDidChange(changed), watcher.onDidDelete(changed));
  }

  private async run(request: vscode.TestRunRequest, token: vscode.CancellationToken, cache: boolean): Promise<void> {
    if (!request.include) await this.list();
    const all = request.include ?? [...this.controller.items].map(([, item]) => item);
    const waiting = new Map(all.filter((item) => !request.exclude?.includes(item)).map((item) => [item.id, item]));
    const run = this.controller.createTestRun(request);
    const listener = this.server.testResult.event((result) => {
      const item = waiting.get(result.test.id);
      if (item) report(run, item, result);
      waiting.delete(result.test.id);
    });
    const stop = new vscode.CancellationTokenSource();
    const cancelling = [token, run.token].map((one) => one.onCancellationRequested(() => stop.cancel()));
    try {
      waiting.forEach((item) => run.enqueued(item));
      if (!token.isCancellationRequested)
        await this.server.ask("runTests", { tests: [...waiting.keys()], cache }, stop.token);
    } catch (error) {
      if (!stop.token.isCancellationRequested) throw error;
    } finally {
      waiting.forEach((item) => run.skipped(item));
      vscode.Disposable.from(listener, stop, ...cancelling).dispose();
      run.end();
    }
  }
}

function report(run: vscode.TestRun, item: vscode.TestItem, result: ResultNotice): void {
  // The output is a terminal, which a testbench's text must not drive.
  const text = `${result.text}\n${result.output}\n`.replace(/[^\P{Cc}\n\t]/gu, "");
  run.appendOutput(text.replaceAll("\n", "\r\n"), undefined, item);
  const milliseconds = result.cached ? undefined : result.seconds * 1000;
  if (result.status === "pass") run.passed(item, milliseconds);
  else if (NOT_JUDGED.includes(result.status)) run.errored(item, messages(result), milliseconds);
  else run.failed(item, messages(result), milliseconds);
}

/** The failure at its check, then the suspects. Without an explanation, the errors. */
function messages(result: ResultNotice): vscode.TestMessage[] {
  const failure = result.explanation?.failures[0];
  const errors = result.diagnostics.filter(({ severity }) => severity === "error");
  if (!failure) return errors.length ? errors.map((d) => message(d.message, d)) : [message(result.text, result.test)];
  const suspects = failure.suspects.slice(0, SUSPECTS).map((suspect, rank) => ({
    ...suspect,
    label: `Suspect ${rank + 1}: ${suspect.text}`,
  }));
  // A message is a red mark on its line, which only a sure suspect gets. The others are links, since VS Code 1.93.
  const stackTrace = suspects.map((one) => ({
    label: plain(one.label),
    uri: location(one).uri,
    position: location(one).range.start,
  }));
  const atCheck = message(`${failure.message}\n\n${result.text}`, failure.check ?? result.test);
  const sure = suspects.slice(0, failure.confident ? 1 : 0);
  return [Object.assign(atCheck, { stackTrace }), ...sure.map((one) => message(one.label, one))];
}

function message(text: string, place: { file: string; line: number }): vscode.TestMessage {
  return Object.assign(new vscode.TestMessage(text), { location: location(place) });
}

function location({ file, line }: { file: string; line: number }): vscode.Location {
  return new vscode.Location(vscode.Uri.file(file), new vscode.Position(line - 1, 0));
}
