/** Which server program to run. */
import { execFile } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import { homedir } from "node:os";
import * as path from "node:path";
import { promisify } from "node:util";

import * as vscode from "vscode";

const name = process.platform === "win32" ? "affine-ls.exe" : "affine-ls";
const versionTimeoutMs = 10_000;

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

/** Such as "affine-ls 0.1.0". If the program is no server of ours, the error says in plain words what it is. */
export async function serverVersion(program: string, cwd: string): Promise<string> {
  if (path.isAbsolute(program) && existsSync(program) && statSync(program).isDirectory()) {
    throw new Error(`${program} is a folder`);
  }
  const run = promisify(execFile)(program, ["--version"], { cwd, timeout: versionTimeoutMs });
  run.child.stdin?.end();
  const { stdout } = await run.catch((error: unknown) => {
    const { code, stderr } = error as { code?: unknown; stderr?: string };
    const complaint = stderr?.trim().split("\n")[0]?.slice(0, 200);
    const reasons: Record<string, string> = { ENOENT: "was not found", EACCES: "may not be run" };
    throw new Error(`${program} ${reasons[String(code)] ?? `gave no version${complaint ? ` (${complaint})` : ""}`}`);
  });
  if (!/^affine-ls \d/.test(stdout)) {
    throw new Error(`${program} is another program`);
  }
  return stdout.trim();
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
