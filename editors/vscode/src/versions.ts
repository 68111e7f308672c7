/** The other version of a file, to compare it with. */
import { execFile } from "node:child_process";
import { homedir } from "node:os";
import * as path from "node:path";
import { promisify } from "node:util";

import * as vscode from "vscode";

export interface Version {
  name: string;
  text: string;
}

interface Choice extends vscode.QuickPickItem {
  read(): Promise<Version | undefined>;
}

/** The server reads no larger file. */
const mostBytes = 256 << 20;

export async function pickVersion(document: vscode.TextDocument): Promise<Version | undefined> {
  const own: Choice[] = [
    { label: "Its last saved version", read: () => saved(document.uri) },
    { label: "Its last committed version", read: () => committed(document.uri) },
  ];
  const others = vscode.workspace.textDocuments
    .filter((other) => other !== document && other.languageId === "mlir" && /^(file|untitled)$/.test(other.uri.scheme))
    .map(({ uri }): Choice => ({ label: vscode.workspace.asRelativePath(uri), read: () => opened(uri) }));
  const browse = async (): Promise<Version | undefined> => {
    const [uri] = (await vscode.window.showOpenDialog({ defaultUri: document.uri, openLabel: "Compare" })) ?? [];
    return uri && opened(uri);
  };
  const choices = [...(document.uri.scheme === "file" ? own : []), ...others, { label: "Another file…", read: browse }];
  const choice = await vscode.window.showQuickPick(choices, { placeHolder: "What should this file mean the same as?" });
  return choice?.read();
}

async function opened(uri: vscode.Uri): Promise<Version> {
  return { name: path.basename(uri.fsPath), text: (await vscode.workspace.openTextDocument(uri)).getText() };
}

async function saved(uri: vscode.Uri): Promise<Version> {
  return { name: "its saved version", text: new TextDecoder().decode(await vscode.workspace.fs.readFile(uri)) };
}

async function committed({ fsPath }: vscode.Uri): Promise<Version> {
  // A repository's own configuration can make git run programs.
  if (!vscode.workspace.isTrusted) {
    throw new Error("git is not run until the workspace is trusted.");
  }
  const call = ["-C", path.dirname(fsPath), "cat-file", "blob", `HEAD:./${path.basename(fsPath)}`];
  const { stdout } = await promisify(execFile)("git", call, { cwd: homedir(), maxBuffer: mostBytes }).catch(
    (error: unknown) => {
      const { code, stderr } = error as { code?: unknown; stderr?: string };
      const reason = code === "ENOENT" ? "git was not found" : (stderr ?? "").trim().replaceAll("](", "] (");
      throw new Error(`This file has no committed version: ${reason}`);
    },
  );
  return { name: "its committed version", text: stdout };
}
