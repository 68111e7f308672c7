/** Which server program to run. */
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import * as path from "node:path";

import * as vscode from "vscode";

const name = process.platform === "win32" ? "affine-ls.exe" : "affine-ls";

/**
 * The setting, or else the bundled server, or else the one on PATH.
 *
 * The manifest restricts the setting, so in an untrusted workspace VS Code gives only the user's own value.
 */
export function serverProgram(extensionPath: string): string {
  const configured = vscode.workspace.getConfiguration("affine-ls").get<string>("server.path")?.trim();
  if (configured) {
    return resolve(configured);
  }
  const bundled = path.join(extensionPath, "dist", name);
  return existsSync(bundled) ? bundled : name;
}

function resolve(configured: string): string {
  const program = configured.replace(/^~(?=[/\\])/, () => homedir());
  if (path.isAbsolute(program) || program === path.basename(program)) {
    return program;
  }
  if (!vscode.workspace.isTrusted) {
    throw new Error(`${program} is inside the workspace, which is not trusted`);
  }
  return path.resolve(vscode.workspace.workspaceFolders?.[0]?.uri.fsPath ?? homedir(), program);
}
