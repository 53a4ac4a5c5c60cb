/** The editor's settings, split by who made them, since the server trusts a workspace's less than the user's. */

import * as vscode from "vscode";

export const OWN_SETTINGS = ["serverPath", "pythonPath"] as const;
type Table = Record<string, unknown>;

/** Only what has been set: a default sent from here would hide the value in the user's config file. */
export function serverSettings(extension: vscode.Extension<unknown>): { user: Table; workspace: Table } {
  const manifest = extension.packageJSON as { contributes: { configuration: { properties: Table }[] } };
  const names = manifest.contributes.configuration
    .flatMap((section) => Object.keys(section.properties))
    .map((name) => name.replace("autochip.", ""))
    .filter((name) => !OWN_SETTINGS.some((own) => own === name));
  const configuration = vscode.workspace.getConfiguration("autochip");
  const made = (origin: "globalValue" | "workspaceValue") =>
    Object.fromEntries(
      names
        .map((name) => [name, configuration.inspect(name)?.[origin] ?? ""] as const)
        .filter(([, value]) => value !== ""),
    );
  return { user: made("globalValue"), workspace: made("workspaceValue") };
}

export function programSetting(name: (typeof OWN_SETTINGS)[number]): string {
  const value = vscode.workspace.getConfiguration("autochip").inspect(name)?.globalValue;
  return typeof value === "string" ? value.trim() : "";
}
