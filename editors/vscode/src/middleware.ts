/** Where the editor can do more than plain LSP: the server's commands get the UI, and a mismatch gets its picture. */

import * as vscode from "vscode";
import type { Middleware } from "vscode-languageclient/node";
import { commandLink, plain } from "./messages";
import type { Target } from "./protocol";
import type { Status } from "./status";

const WAVEFORM = "autochip.ui.waveform";

/** The server's commands in `routed` are run as the extension's command given there. */
export function middleware(status: Status, routed: ReadonlyMap<string, string>): Middleware {
  return {
    executeCommand: (id, parameters: unknown[], next) => {
      const ours = routed.get(id);
      return ours ? vscode.commands.executeCommand(ours, ...parameters) : (next(id, parameters) as unknown);
    },

    handleDiagnostics: (uri, diagnostics, next) => {
      for (const diagnostic of diagnostics.filter((one) => one.code === "mismatch" && one.relatedInformation?.length)) {
        const link = commandLink(WAVEFORM, { uri: uri.toString(), line: diagnostic.range.start.line });
        diagnostic.code = { value: "show waveform", target: vscode.Uri.parse(link) };
        // A hover is 250 pixels high, so links stay only where the error is not on a suspect. The waveform lists all.
        diagnostic.relatedInformation = diagnostic.relatedInformation?.filter((one) => /^Suspect:/.test(one.message));
      }
      next(uri, diagnostics);
    },

    provideCodeLenses: async (document, token, next) =>
      ((await next(document, token)) ?? []).flatMap(({ range, command }) =>
        command ? lenses(command, status).map((one) => new vscode.CodeLens(range, one)) : [],
      ),
  };
}

function lenses(given: vscode.Command, status: Status): vscode.Command[] {
  const lens = { ...given, title: plain(given.title) };
  const beside = (title: string, command: string) => ({ title, command, arguments: given.arguments });
  switch (given.command) {
    case "autochip.check":
      return status.verdictOf(given.arguments?.[0] as Target)?.explained
        ? [lens, beside("Show waveform", WAVEFORM)]
        : [lens];
    case "autochip.cancel":
      return [lens, beside("Show run", "autochip.ui.showRun")];
    case "autochip.accept":
      return [beside("Review the proposal", "autochip.ui.review")];
    default:
      return [lens];
  }
}
