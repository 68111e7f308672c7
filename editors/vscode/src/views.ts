import * as vscode from "vscode";

import { type Display, PictureDisplay, TextDisplay } from "./displays";
import { type View, type ViewKind, viewRequest } from "./protocol";
import type { Server } from "./server";

/** The place that a view is about, and what was last shown for it. */
interface Anchor {
  document: vscode.TextDocument;
  offset: number;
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
  private readonly anchors = new Map<ViewKind, Anchor>();
  private readonly listener = vscode.workspace.onDidChangeTextDocument((edit) => {
    this.follow(edit);
  });

  constructor(private readonly server: Server) {}

  async open(kind: ViewKind, { document, selection }: vscode.TextEditor): Promise<void> {
    const offset = document.offsetAt(selection.active);
    const view = await this.request(kind, document, offset);
    if (!view) {
      void vscode.window.showInformationMessage(nothingHere[kind]);
      return;
    }
    this.anchors.get(kind)?.refresh?.cancel();
    this.anchors.set(kind, { document, offset, view });
    await this.displays[kind].open(view);
  }

  dispose(): void {
    vscode.Disposable.from(this.listener, ...Object.values(this.displays)).dispose();
  }

  private follow({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
    for (const [kind, anchor] of this.anchors) {
      if (anchor.document !== document || contentChanges.length === 0) {
        continue;
      }
      if (this.displays[kind].isOpen) {
        anchor.offset = contentChanges.reduce(offsetAfter, anchor.offset);
        void this.refresh(kind, anchor);
      } else {
        this.anchors.delete(kind);
      }
    }
  }

  private async refresh(kind: ViewKind, anchor: Anchor): Promise<void> {
    anchor.refresh?.cancel();
    anchor.refresh = new vscode.CancellationTokenSource();
    const { token } = anchor.refresh;
    const view = await this.request(kind, anchor.document, anchor.offset, token).catch(() => null);
    if (token.isCancellationRequested) {
      return;
    }
    // Half-typed source has no view. The last one stays, and says that it is old.
    anchor.view = view ?? anchor.view;
    this.displays[kind].update(view ?? { ...anchor.view, title: `${anchor.view.title} (out of date)` });
  }

  private async request(
    kind: ViewKind,
    document: vscode.TextDocument,
    offset: number,
    token?: vscode.CancellationToken,
  ): Promise<View | null> {
    const client = await this.server.clientFor(document);
    const place = client.code2ProtocolConverter.asTextDocumentPositionParams(document, document.positionAt(offset));
    return client.sendRequest(viewRequest, { ...place, kind }, token);
  }
}

function offsetAfter(offset: number, { rangeOffset, rangeLength, text }: vscode.TextDocumentContentChangeEvent): number {
  if (offset >= rangeOffset + rangeLength) {
    return offset + text.length - rangeLength;
  }
  return Math.min(offset, rangeOffset + text.length);
}
