/** Which module a command is about. */

import * as vscode from "vscode";
import { type RunOptions, SetupError, type Target } from "./protocol";
import { DESIGNS } from "./server";

export function isDesign(document: vscode.TextDocument): boolean {
  return vscode.languages.match(DESIGNS, document) > 0;
}

/** While a panel or a diff has the focus, the design beside it is still the one meant. */
export function designEditor(): vscode.TextEditor | undefined {
  const { activeTextEditor, visibleTextEditors } = vscode.window;
  return [activeTextEditor, ...visibleTextEditors].find((editor) => editor && isDesign(editor.document));
}

function requiredEditor(): vscode.TextEditor {
  const editor = designEditor();
  if (!editor) throw new SetupError("Open a Verilog file first, and put the cursor in a module.", "usage");
  return editor;
}

/** Lenses, actions and links name their target. A menu passes a `Uri` and the palette nothing: both mean the cursor. */
export function targetOf(given: unknown): Target {
  if (typeof (given as Partial<Target> | undefined)?.uri === "string") return given as Target;
  const { document, selection } = requiredEditor();
  return { uri: document.uri.toString(), line: selection.active.line };
}

export function selectedLines(): RunOptions {
  const { document, selection } = requiredEditor();
  const { start, end } = selection;
  // A selection that ends at the start of a line does not take that line in.
  const last = end.character === 0 && end.line > start.line ? end.line : end.line + 1;
  return { uri: document.uri.toString(), line: start.line, lines: [start.line + 1, last] };
}

/** The server and the editor escape different characters. */
export function sameUri(one: string, other: string): boolean {
  return vscode.Uri.parse(one).toString() === vscode.Uri.parse(other).toString();
}

export function fileName(uri: string): string {
  return vscode.Uri.parse(uri).path.replace(/.*\//, "");
}
