/** API keys, in the editor's secret storage under the names of their environment variables. */

import * as vscode from "vscode";
import { plain, say } from "./messages";

const SECRET = "keys";
const PROVIDERS = {
  OPENAI_API_KEY: "OpenAI",
  ANTHROPIC_API_KEY: "Anthropic",
  GEMINI_API_KEY: "Gemini",
  MISTRAL_API_KEY: "Mistral",
  OPENROUTER_API_KEY: "OpenRouter",
};

export async function storedKeys(secrets: vscode.SecretStorage): Promise<Record<string, string>> {
  return JSON.parse((await secrets.get(SECRET)) ?? "{}") as Record<string, string>;
}

export async function setKey(secrets: vscode.SecretStorage): Promise<void> {
  const keys = await storedKeys(secrets);
  const name = await chooseVariable(Object.keys(keys));
  if (!name) return;
  const typed = await vscode.window.showInputBox({
    title: plain(name),
    prompt: name in keys ? "Paste the new key, or leave this empty to remove the stored one." : "Paste the key.",
    password: true,
    ignoreFocusOut: true,
    validateInput: (text) =>
      /^[!-~]*$/.test(text.trim()) ? undefined : "A key has no spaces or accents. Copy it again.",
  });
  if (typed === undefined) return;
  const key = typed.trim();
  const kept = Object.entries({ ...keys, [name]: key }).filter(([, value]) => value);
  await secrets.store(SECRET, JSON.stringify(Object.fromEntries(kept)));
  say("info", key ? `${name} is in the editor's secret storage.` : `No ${name} is stored now.`);
}

async function chooseVariable(stored: string[]): Promise<string | undefined> {
  const known = Object.entries({ ...Object.fromEntries(stored.map((name) => [name, name])), ...PROVIDERS });
  const items = known.map(([name, label]) => ({ label, name, description: stored.includes(name) ? "stored" : "" }));
  const other = { label: "Another provider…", name: "", description: "by its key_variable in autochip.providers" };
  const chosen = await vscode.window.showQuickPick([...items, other], { title: "Whose key?" });
  if (chosen !== other) return chosen?.name;
  return vscode.window.showInputBox({
    title: "The provider's key_variable",
    placeHolder: "LAB_API_KEY",
    validateInput: (text) =>
      /^[A-Z_][A-Z0-9_]*$/.test(text) ? undefined : "The variable's name in capitals, and not yet the key.",
  });
}
