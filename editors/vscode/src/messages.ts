/** Notifications in which text stays text, and errors with a button for their cure. */

import * as vscode from "vscode";
import { SetupError } from "./protocol";

export type Level = "info" | "warning" | "error";
export type Buttons = Record<string, () => unknown>;

/** Notifications make a link of `[a](command:b)`, and labels an icon of `$(a)`. A zero-width space breaks both. */
export function plain(text: string): string {
  return text.replace(/([\]$])\(/g, "$1\u200b(");
}

/** Returns at once: a notification may stay unanswered for good. */
export function say(level: Level, text: string, buttons: Buttons = {}): void {
  const { window } = vscode;
  const show = {
    info: window.showInformationMessage,
    warning: window.showWarningMessage,
    error: window.showErrorMessage,
  };
  void show[level](plain(text), ...Object.keys(buttons)).then((chosen) => guarded(() => chosen && buttons[chosen]?.()));
}

export async function confirm(question: string, detail: string, yes: string): Promise<boolean> {
  return (await vscode.window.showWarningMessage(plain(question), { modal: true, detail: plain(detail) }, yes)) === yes;
}

export function command(id: string, ...parameters: unknown[]): () => Thenable<unknown> {
  return () => vscode.commands.executeCommand(id, ...parameters);
}

/** The editor decodes a link's query twice. In Markdown a bracket would also end the link. */
export function commandLink(id: string, argument: object): string {
  const query = encodeURIComponent(encodeURIComponent(JSON.stringify([argument])));
  return `command:${id}?${query.replaceAll("(", "%28").replaceAll(")", "%29")}`;
}

const setting = (name: string) => command("workbench.action.openSettings", `autochip.${name}`);
const SET_KEY = { "Set API Key": command("autochip.ui.setKey") };
const LOCAL_MODEL = { "Use a Local Model": chooseLocalModel };
const CURES: Record<string, Buttons> = {
  "no-key": { ...SET_KEY, ...LOCAL_MODEL },
  "bad-key": { ...SET_KEY, ...LOCAL_MODEL },
  "no-credit": LOCAL_MODEL,
  "provider-down": LOCAL_MODEL,
  "provider-error": { "Choose a Model": setting("model") },
  "unknown-model": { "Choose a Model": setting("model") },
  "local-only": LOCAL_MODEL,
  "no-price": { "Set a Price": setting("prices"), "Set a Token Limit": setting("tokenLimit") },
  budget: { "Raise the Budget": setting("budget") },
  "no-icarus": { "Set Its Path": setting("iverilog") },
  "no-python": { "Set Its Path": setting("pythonPath"), "Try Again": command("autochip.ui.install") },
  "no-server": { Install: command("autochip.ui.install"), "Use My Own": setting("serverPath") },
  "bad-server": { "Open Settings": setting("serverPath"), "Show Log": command("autochip.ui.log") },
  "install-failed": { "Show Log": command("autochip.ui.log"), "Try Again": command("autochip.ui.install") },
  "bad-setting": { "Open Settings": setting("") },
  "no-testbench": { "Draft a Testbench": command("autochip.ui.draftTestbench") },
  untrusted: { "Manage Trust": command("workbench.trust.manage") },
  busy: { "Cancel It": command("autochip.ui.cancel") },
};

async function chooseLocalModel(): Promise<void> {
  const model = await vscode.window.showInputBox({
    title: "A model on this machine",
    prompt: "Its server must be running: ollama, llamacpp or vllm. `ollama list` shows the names.",
    value: "ollama:",
    valueSelection: [7, 7],
    ignoreFocusOut: true,
    validateInput: (text) =>
      /^[\w-]+:\S+$/.test(text.trim()) ? undefined : "Write SERVER:MODEL, such as ollama:codellama.",
  });
  if (!model) return;
  await vscode.workspace.getConfiguration("autochip").update("model", model.trim(), vscode.ConfigurationTarget.Global);
  say("info", `AutoChip will ask ${model.trim()}. Run Repair again.`);
}

export function cure(code: string): Buttons {
  return CURES[code] ?? {};
}

/** Every entry point runs through here, so that no failure is silent. */
export async function guarded(work: () => unknown): Promise<void> {
  try {
    await work();
  } catch (error) {
    if (!(error instanceof SetupError)) {
      const cause = error instanceof Error ? error.message : String(error);
      say("error", `AutoChip failed: ${cause}`, { "Show Log": command("autochip.ui.log") });
    } else if (error.code !== "cancelled") {
      const routine = ["no-server", "no-run", "no-proposal", "no-waveform", "busy"].includes(error.code);
      say(routine ? "info" : "error", error.message, cure(error.code));
    }
  }
}
