import * as path from "node:path";

import * as vscode from "vscode";

import { TextDisplay } from "./displays";
import { compareRequest, type Verdict } from "./protocol";
import type { Server } from "./server";
import { pickVersion, type Version } from "./versions";

/** A comparison may take seconds, so it waits for a pause in the typing. */
const pauseMs = 300;

/** Compares a `.mlir` file with a fixed other version, and again after each edit for as long as the verdicts are shown. */
export class Comparison implements vscode.Disposable {
  private readonly display = new TextDisplay("affine-ls-comparison", "Comparison", "plaintext");
  private readonly marks = vscode.languages.createDiagnosticCollection("affine-ls comparison");
  private readonly listeners: vscode.Disposable[];
  private subject: { uri: string; title: string; before: Version } | undefined;
  private pending: vscode.CancellationTokenSource | undefined;

  constructor(private readonly server: Server) {
    const follow = (document: vscode.TextDocument): void => {
      if (document.uri.toString() === this.subject?.uri && this.display.isOpen) {
        void this.refresh(document);
      }
    };
    this.listeners = [
      vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
        if (contentChanges.length > 0) {
          follow(document);
        }
      }),
      vscode.workspace.onDidOpenTextDocument(follow),
      vscode.workspace.onDidCloseTextDocument((document) => {
        if (document.uri.toString() === this.subject?.uri) {
          this.withdraw("The file is closed.");
        }
      }),
      vscode.window.tabGroups.onDidChangeTabs(({ closed }) => {
        if (closed.length > 0 && !this.display.isOpen) {
          this.withdraw("");
        }
      }),
    ];
  }

  async start({ document }: vscode.TextEditor): Promise<void> {
    await this.server.clientFor(document);
    const before = await pickVersion(document);
    if (before) {
      const title = `${path.basename(document.fileName)} against ${before.name}`;
      this.subject = { uri: document.uri.toString(), title, before };
      await this.display.open({ title, content: "Comparing…" });
      await this.refresh(document);
    }
  }

  dispose(): void {
    vscode.Disposable.from(...this.listeners, this.display, this.marks).dispose();
  }

  /** An old `equal` must never stand beside new text. */
  private withdraw(content: string): void {
    this.pending?.cancel();
    this.marks.clear();
    this.display.update({ title: this.subject?.title ?? "", content });
  }

  private async refresh(document: vscode.TextDocument): Promise<void> {
    this.withdraw("Comparing…");
    const { token } = (this.pending = new vscode.CancellationTokenSource());
    await new Promise((resolve) => setTimeout(resolve, pauseMs));
    const { subject } = this;
    const isOutdated = (): boolean => token.isCancellationRequested;
    if (!subject || isOutdated()) {
      return;
    }
    try {
      const client = await this.server.clientFor(document);
      const textDocument = client.code2ProtocolConverter.asTextDocumentIdentifier(document);
      const verdicts = await client.sendRequest(compareRequest, { textDocument, before: subject.before.text }, token);
      if (!isOutdated()) {
        const content = verdicts.map(described).join("\n") || "Neither version has a function with a body.";
        this.display.update({ title: subject.title, content });
        this.marks.set(document.uri, verdicts.flatMap((verdict) => marked(verdict, subject.before)));
      }
    } catch (error) {
      if (!isOutdated()) {
        this.withdraw(`The comparison failed: ${error instanceof Error ? error.message : String(error)}`);
      }
    }
  }
}

function described({ function: name, verdict, message }: Verdict): string {
  return `@${name}: ${verdict}\n${message ? `  ${message.replaceAll(". ", ".\n  ")}\n` : ""}`;
}

function marked({ function: name, verdict, message, range }: Verdict, before: Version): vscode.Diagnostic[] {
  if (verdict !== "differs" || !range) {
    return [];
  }
  const place = new vscode.Range(range.start.line, range.start.character, range.end.line, range.end.character);
  const text = `\`@${name}\` differs from ${before.name}: ${message ?? ""}`;
  const mark = new vscode.Diagnostic(place, text, vscode.DiagnosticSeverity.Warning);
  return [Object.assign(mark, { source: "affine-ls", code: "changes-result" })];
}
