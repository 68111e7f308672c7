import * as vscode from "vscode";

type Change = vscode.TextDocumentContentChangeEvent;

/**
 * A place in a file that moves along with edits.
 *
 * When its line is deleted the anchor is lost, and does not slide to the next line. It is found again when an edit
 * brings that line back, as undo and paste do, or writes another definition of the same `#name`.
 */
export class Anchor {
  readonly uri: string;
  private offset: number;
  private isLost = false;
  /** The anchor's line without its indent, as offsets. */
  private line = { start: 0, end: 0 };
  /** For each text that the line has had while it gave a view, how far from its start the anchor was. */
  private readonly columns = new Map<string, number>();

  constructor(document: vscode.TextDocument, position: vscode.Position) {
    this.uri = document.uri.toString();
    this.offset = document.offsetAt(position);
    this.settle(document);
    this.remember(document);
  }

  position(document: vscode.TextDocument): vscode.Position | undefined {
    return this.isLost ? undefined : document.positionAt(this.offset);
  }

  remember(document: vscode.TextDocument): void {
    this.columns.set(this.lineIn(document).text.trim(), this.offset - this.line.start);
  }

  follow(document: vscode.TextDocument, changes: readonly Change[]): void {
    let inserted: (readonly [number, number])[] = [];
    for (const change of changes) {
      const { rangeOffset, rangeLength, text } = change;
      const { start, end } = this.line;
      this.isLost ||= start < end && rangeOffset <= start && end <= rangeOffset + rangeLength;
      this.offset = offsetAfter(this.offset, change);
      this.line = { start: offsetAfter(start, change), end: offsetAfter(end, change) };
      inserted = inserted.map(([first, last]) => [offsetAfter(first, change), offsetAfter(last, change)]);
      if (text.trim()) {
        inserted.push([rangeOffset + text.search(/\S/), rangeOffset + text.trimEnd().length]);
      }
    }
    if (this.isLost) {
      this.search(document, inserted);
    }
    this.settle(document);
  }

  /** For a file that is opened again, and may have changed while it was closed. */
  find(document: vscode.TextDocument): void {
    this.isLost = true;
    this.search(document, [[0, document.getText().length]]);
    this.settle(document);
  }

  /** Moves to the nearest line between these offsets that is one of the anchor's own. */
  private search(document: vscode.TextDocument, spans: (readonly [number, number])[]): void {
    const names = new Set([...this.columns.keys()].map(definedName));
    const before = document.positionAt(this.offset).line;
    let best = { isSame: false, distance: Infinity };
    for (const [start, end] of spans) {
      for (let number = document.positionAt(start).line; number <= document.positionAt(end).line; number++) {
        const text = document.lineAt(number).text.trim();
        const [isSame, distance, name] = [this.columns.has(text), Math.abs(number - before), definedName(text)];
        const isBetter = isSame === best.isSame ? distance < best.distance : isSame;
        if (isBetter && (isSame || (name && names.has(name)))) {
          best = { isSame, distance };
          this.offset = startOf(document, document.lineAt(number));
          this.isLost = false;
        }
      }
    }
  }

  private settle(document: vscode.TextDocument): void {
    const line = this.lineIn(document);
    const [start, text] = [startOf(document, line), line.text.trim()];
    const column = this.isLost ? undefined : this.columns.get(text);
    this.line = { start, end: start + text.length };
    this.offset = column === undefined ? this.offset : start + column;
  }

  private lineIn(document: vscode.TextDocument): vscode.TextLine {
    return document.lineAt(document.positionAt(this.offset));
  }
}

function startOf(document: vscode.TextDocument, line: vscode.TextLine): number {
  return document.offsetAt(line.range.start) + line.firstNonWhitespaceCharacterIndex;
}

function definedName(line: string): string | undefined {
  return /^(#[\w$.]+)\s*=/.exec(line)?.[1];
}

function offsetAfter(offset: number, { rangeOffset, rangeLength, text }: Change): number {
  if (offset >= rangeOffset + rangeLength) {
    return offset + text.length - rangeLength;
  }
  return Math.min(offset, rangeOffset + text.length);
}
