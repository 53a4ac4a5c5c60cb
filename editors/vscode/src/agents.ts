/** Offers `autochip-mcp` to the editor's coding agents. */

import { homedir } from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";
import { storedKeys } from "./keys";
import { findProgram } from "./programs";
import type { Server } from "./server";
import { serverSettings } from "./settings";

interface Definition {
  cwd?: vscode.Uri;
  env: Record<string, string>;
}

/** What VS Code has had since 1.101. The extension also runs on earlier versions, which have no agents. */
interface McpApi {
  McpStdioServerDefinition?: new (label: string, command: string, parameters: string[]) => Definition;
  lm: {
    registerMcpServerDefinitionProvider?: (
      id: string,
      provider: {
        onDidChangeMcpServerDefinitions: vscode.Event<void>;
        provideMcpServerDefinitions: () => Promise<Definition[]>;
        resolveMcpServerDefinition: (definition: Definition) => Promise<Definition>;
      },
    ) => vscode.Disposable;
  };
}

export function offerToAgents(context: vscode.ExtensionContext, server: Server): vscode.Disposable {
  const { McpStdioServerDefinition: StdioDefinition, lm } = vscode as McpApi;
  if (!StdioDefinition || !lm.registerMcpServerDefinitionProvider) return vscode.Disposable.from();
  const changed = new vscode.EventEmitter<void>();

  const provideMcpServerDefinitions = async () => {
    const folders = (vscode.workspace.workspaceFolders ?? []).map(({ uri }) => uri.fsPath);
    const beside = vscode.workspace.isTrusted ? await server.program().catch(() => undefined) : undefined;
    const program = beside && (await findProgram(path.join(path.dirname(beside), "autochip-mcp")));
    if (!program || !folders.length) return [];
    const settings = JSON.stringify(serverSettings(context.extension));
    const definition = new StdioDefinition("AutoChip", program, ["--editor-settings", settings, ...folders]);
    return [Object.assign(definition, { cwd: vscode.Uri.file(homedir()) })];
  };

  // The editor stores definitions, so the keys are only added as the server starts.
  const resolveMcpServerDefinition = async (definition: Definition) => {
    const allowed = serverSettings(context.extension).user.mcpModels === true;
    return Object.assign(definition, { env: allowed ? await storedKeys(context.secrets) : {} });
  };

  return vscode.Disposable.from(
    changed,
    lm.registerMcpServerDefinitionProvider("autochip", {
      onDidChangeMcpServerDefinitions: changed.event,
      provideMcpServerDefinitions,
      resolveMcpServerDefinition,
    }),
    server.installed.event(() => changed.fire()),
    vscode.workspace.onDidGrantWorkspaceTrust(() => changed.fire()),
    vscode.workspace.onDidChangeWorkspaceFolders(() => changed.fire()),
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("autochip") && changed.fire()),
  );
}
