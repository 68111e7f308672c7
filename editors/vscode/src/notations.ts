/** Copying a map in another notation, and simplifying or explaining a selected expression of Python, C++ or CUDA. */
import { execFile } from "node:child_process";
import { promisify } from "node:util";

import * as vscode from "vscode";

import { serverProgram } from "./program";
import { printAsRequest } from "./protocol";
import type { Server } from "./server";

const timeoutMs = 60_000;

const outputNotations = [
  { label: "Python", notation: "python" },
  { label: "C", notation: "c" },
  { label: "isl", notation: "isl" },
  { label: "XLA", notation: "xla" },
  { label: "CuTe", notation: "cute" },
];

/** A notification makes a link of `[a](b)`, and these quote the user's code. */
function tell(message: string): void {
  void vscode.window.showInformationMessage(message.replaceAll("](", "] ("));
}

export async function copyAs(server: Server, { document, selection }: vscode.TextEditor): Promise<void> {
  const client = await server.clientFor(document);
  const chosen = await vscode.window.showQuickPick(outputNotations, { placeHolder: "Copy the map as" });
  if (!chosen) {
    return;
  }
  const params = client.code2ProtocolConverter.asTextDocumentPositionParams(document, selection.active);
  try {
    const text = await client.sendRequest(printAsRequest, { ...params, notation: chosen.notation });
    if (text === null) {
      tell("No map here: put the cursor on a map or its name.");
    } else {
      await vscode.env.clipboard.writeText(text);
      tell(`Copied ${text.slice(0, 200)}`);
    }
  } catch (error) {
    tell(`Not copied: ${error instanceof Error ? error.message : String(error)}`);
  }
}

/** Runs `affine-ls simplify` on the selection. That needs no server, so it works in a file that none serves. */
async function ask<Answer>(extensionPath: string, editor: vscode.TextEditor, ...options: string[]): Promise<Answer | undefined> {
  if (editor.selection.isEmpty) {
    tell("Select an index expression first.");
    return undefined;
  }
  const notation = editor.document.languageId === "python" ? "python" : "c";
  const call = ["simplify", "--from", notation, "--format", "json", ...options];
  const run = promisify(execFile)(serverProgram(extensionPath), call, { cwd: extensionPath, timeout: timeoutMs });
  run.child.stdin?.on("error", () => undefined).end(editor.document.getText(editor.selection));
  try {
    return JSON.parse((await run).stdout) as Answer;
  } catch (error) {
    const complaint = (error as { stderr?: string }).stderr?.trim();
    tell(complaint?.length ? complaint : String(error));
    return undefined;
  }
}

export async function simplifySelection(extensionPath: string, editor: vscode.TextEditor): Promise<void> {
  const { selection, document } = editor;
  const version = document.version;
  const answer = await ask<{ text: string; simpler: boolean; sizes: string[] }>(extensionPath, editor);
  if (!answer || document.version !== version) {
    return;
  }
  if (!answer.simpler) {
    tell("No simpler form was found.");
    return;
  }
  await editor.edit((edit) => {
    edit.replace(selection, answer.text);
  });
  if (answer.sizes.length) {
    tell(`Taken to be at least 1: ${answer.sizes.join(", ")}.`);
  }
}

/** The answer is a hover at the selection, for as long as that stays selected. */
export async function explainSelection(extensionPath: string, editor: vscode.TextEditor): Promise<void> {
  const { selection, document } = editor;
  const answer = await ask<{ markdown: string }>(extensionPath, editor, "--explain");
  if (!answer) {
    return;
  }
  const once = vscode.languages.registerHoverProvider(document.languageId, {
    provideHover: (hovered, position) => {
      return hovered === document && editor.selection.isEqual(selection) && selection.contains(position)
        ? new vscode.Hover(new vscode.MarkdownString(answer.markdown), selection)
        : undefined;
    },
  });
  const moved = vscode.window.onDidChangeTextEditorSelection(() => {
    vscode.Disposable.from(once, moved).dispose();
  });
  await vscode.commands.executeCommand("editor.action.showHover");
}
