/** Where a view is shown: a read-only editor for text, a panel for a picture. */
import * as vscode from "vscode";

import type { View } from "./protocol";

export interface Display {
  readonly isOpen: boolean;
  /** Opens the display beside the source, which keeps the focus. */
  open(view: View): Promise<void>;
  update(view: View): void;
  dispose(): void;
}

const beside = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true };

export class TextDisplay implements Display {
  private readonly uri: vscode.Uri;
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  private readonly provider: vscode.Disposable;
  private text = "";

  constructor(
    scheme: string,
    tabName: string,
    private readonly language = "affine-nest",
  ) {
    this.uri = vscode.Uri.from({ scheme, path: tabName });
    this.provider = vscode.workspace.registerTextDocumentContentProvider(scheme, {
      onDidChange: this.changed.event,
      provideTextDocumentContent: () => this.text,
    });
  }

  get isOpen(): boolean {
    return vscode.window.tabGroups.all
      .flatMap((group) => group.tabs)
      .some(({ input }) => input instanceof vscode.TabInputText && input.uri.scheme === this.uri.scheme);
  }

  async open(view: View): Promise<void> {
    this.update(view);
    const document = await vscode.workspace.openTextDocument(this.uri);
    await vscode.languages.setTextDocumentLanguage(document, this.language);
    await vscode.window.showTextDocument(document, { ...beside, preview: false });
  }

  update(view: View): void {
    this.text = `// ${view.title}\n${view.content}`;
    this.changed.fire(this.uri);
  }

  dispose(): void {
    this.provider.dispose();
    this.changed.dispose();
  }
}

export class PictureDisplay implements Display {
  private panel: vscode.WebviewPanel | undefined;

  get isOpen(): boolean {
    return this.panel !== undefined;
  }

  open(view: View): Promise<void> {
    if (this.panel) {
      this.panel.reveal(undefined, true);
    } else {
      this.panel = vscode.window.createWebviewPanel("affine-ls.picture", view.title, beside);
      this.panel.onDidDispose(() => {
        this.panel = undefined;
      });
    }
    this.update(view);
    return Promise.resolve();
  }

  update(view: View): void {
    if (!this.panel) {
      return;
    }
    this.panel.title = view.title;
    // As an image, the SVG can neither run a script nor load anything.
    this.panel.webview.html = `<!DOCTYPE html>
      <meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
      <img alt="A picture of the value at the cursor" style="margin-top: 1em; width: 100%; max-height: 95vh"
           src="data:image/svg+xml;base64,${Buffer.from(view.content).toString("base64")}">`;
  }

  dispose(): void {
    this.panel?.dispose();
  }
}
