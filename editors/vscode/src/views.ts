import * as vscode from "vscode";

import { Anchor } from "./anchor";
import { type Display, PictureDisplay, TextDisplay } from "./displays";
import { type View, type ViewKind, viewRequest } from "./protocol";
import type { Server } from "./server";

interface OpenView {
  anchor: Anchor;
  /** The latest answer that there was. */
  view: View;
  refresh?: vscode.CancellationTokenSource;
}

const nothingHere: Record<ViewKind, string> = {
  nest: "No loop nest here: put the cursor on a func or a directive.",
  steps: "No lowering steps here: put the cursor on a func or a directive.",
  picture: "Nothing to draw here: put the cursor on a map or a func of known size.",
};

/** Loop nests, lowering steps and pictures that follow the edits of their source. */
export class Views implements vscode.Disposable {
  private readonly displays: Record<ViewKind, Display> = {
    nest: new TextDisplay("affine-ls-nest", "Loop Nest"),
    steps: new TextDisplay("affine-ls-steps", "Lowering Steps"),
    picture: new PictureDisplay(),
  };
  private readonly shown = new Map<ViewKind, OpenView>();
  private readonly listeners: vscode.Disposable[];

  constructor(private readonly server: Server) {
    this.listeners = [
      vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
        if (contentChanges.length > 0 && server.serves(document)) {
          this.anchorsIn(document).forEach((anchor) => {
            anchor.follow(document, contentChanges);
          });
          // A view also depends on the files that its source imports.
          this.refreshAll();
        }
      }),
      vscode.workspace.onDidOpenTextDocument((document) => {
        this.anchorsIn(document).forEach((anchor) => {
          anchor.find(document);
          this.refreshAll();
        });
      }),
      vscode.workspace.onDidCloseTextDocument((document) => {
        if (this.anchorsIn(document).length > 0) {
          this.refreshAll();
        }
      }),
      server.onDidConfigure(() => {
        this.refreshAll();
      }),
    ];
  }

  async open(kind: ViewKind, { document, selection }: vscode.TextEditor): Promise<void> {
    const anchor = new Anchor(document, selection.active);
    const version = document.version;
    const view = await this.request(kind, document, selection.active);
    if (!view) {
      void vscode.window.showInformationMessage(nothingHere[kind]);
      return;
    }
    this.shown.get(kind)?.refresh?.cancel();
    const open = { anchor, view };
    this.shown.set(kind, open);
    await this.displays[kind].open(view);
    if (document.version !== version) {
      anchor.find(document);
      await this.refresh(kind, open);
    }
  }

  dispose(): void {
    vscode.Disposable.from(...this.listeners, ...Object.values(this.displays)).dispose();
  }

  private anchorsIn(document: vscode.TextDocument): Anchor[] {
    return [...this.shown.values()].map(({ anchor }) => anchor).filter(({ uri }) => uri === document.uri.toString());
  }

  private refreshAll(): void {
    for (const [kind, open] of this.shown) {
      if (this.displays[kind].isOpen) {
        void this.refresh(kind, open);
      }
    }
  }

  private async refresh(kind: ViewKind, open: OpenView): Promise<void> {
    open.refresh?.cancel();
    open.refresh = new vscode.CancellationTokenSource();
    const { token } = open.refresh;
    const document = vscode.workspace.textDocuments.find(({ uri }) => uri.toString() === open.anchor.uri);
    const position = document && open.anchor.position(document);
    const view = position && (await this.request(kind, document, position, token).catch(() => null));
    if (token.isCancellationRequested) {
      return;
    }
    if (view) {
      open.anchor.remember(document);
      open.view = view;
    }
    // Half-typed source has no view. The last one stays, and says that it is old.
    this.displays[kind].update(view ?? { ...open.view, title: `${open.view.title} (out of date)` });
  }

  private async request(
    kind: ViewKind,
    document: vscode.TextDocument,
    position: vscode.Position,
    token?: vscode.CancellationToken,
  ): Promise<View | null> {
    const client = await this.server.clientFor(document);
    const place = client.code2ProtocolConverter.asTextDocumentPositionParams(document, position);
    return client.sendRequest(viewRequest, { ...place, kind }, token);
  }
}
