import * as vscode from "vscode";

import { hostLanguages } from "./hosts";
import { targetRequest } from "./protocol";
import type { Server } from "./server";

const commonTargets = [
  "x86-64-linux-avx2-fma",
  "x86-64-linux-avx512",
  "x86-64-linux-sse41",
  "arm-64-linux",
  "arm-64-osx-metal",
  "arm-64-android-hvx",
  "host-cuda",
  "host-opencl",
  "wasm-32-wasmrt-wasm_simd128",
];

/** The Halide target of the active file, in the status bar. */
export class Target implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem("affine-ls.target", vscode.StatusBarAlignment.Left);
  private readonly listeners: vscode.Disposable[];
  private asked = 0;

  constructor(private readonly server: Server) {
    this.item.name = "Halide target";
    this.item.tooltip = "The target for which affine-ls reads this file. Click to choose another.";
    this.item.command = "affine-ls.chooseTarget";
    const refresh = (): void => void this.refresh();
    this.listeners = [
      vscode.window.onDidChangeActiveTextEditor(refresh),
      vscode.workspace.onDidOpenTextDocument(refresh),
      vscode.workspace.onDidChangeTextDocument(({ document }) => {
        if (document === vscode.window.activeTextEditor?.document) {
          refresh();
        }
      }),
      server.onDidConfigure(refresh),
    ];
  }

  async choose(): Promise<void> {
    const settings = vscode.workspace.getConfiguration("affine-ls");
    const own = { label: "The file's own", description: "from its comment `affine-ls: target(...)`, or else the default" };
    const other = { label: "Another target…" };
    const choices: vscode.QuickPickItem[] = [own, ...commonTargets.map((label) => ({ label })), other];
    const choice = await vscode.window.showQuickPick(choices, { placeHolder: "The Halide target" });
    const ask = (): Thenable<string | undefined> =>
      vscode.window.showInputBox({ prompt: "A Halide target", value: settings.get("halide.target") });
    const target = choice === other ? await ask() : choice === own ? "" : choice?.label;
    if (target !== undefined) {
      await settings.update("halide.target", target, !vscode.workspace.workspaceFolders);
    }
  }

  dispose(): void {
    vscode.Disposable.from(...this.listeners, this.item).dispose();
  }

  private async refresh(): Promise<void> {
    const turn = ++this.asked;
    const document = vscode.window.activeTextEditor?.document;
    const isHost = document && this.server.isWanted && hostLanguages().includes(document.languageId);
    const target = isHost && (await this.targetOf(document).catch(() => null));
    if (turn !== this.asked) {
      return;
    }
    void vscode.commands.executeCommand("setContext", "affine-ls.usesHalide", Boolean(target));
    if (target) {
      this.item.text = `Halide: ${target}`;
      this.item.show();
    } else {
      this.item.hide();
    }
  }

  private async targetOf(document: vscode.TextDocument): Promise<string | null> {
    const client = await this.server.clientFor(document);
    const textDocument = client.code2ProtocolConverter.asTextDocumentIdentifier(document);
    return client.sendRequest(targetRequest, { textDocument });
  }
}
