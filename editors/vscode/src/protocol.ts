/** The server's own requests, beyond the Language Server Protocol. */
import {
  type Location,
  type Range,
  RequestType,
  type TextDocumentIdentifier,
  type TextDocumentPositionParams,
} from "vscode-languageclient/node";

export type ViewKind = "nest" | "steps" | "picture";

export interface View {
  title: string;
  /** Plain text, or SVG for a picture. */
  content: string;
}

export interface Verdict {
  function: string;
  verdict: "equal" | "rounding" | "unknown" | "differs";
  message?: string;
  /** What the message is about, if the document has it. */
  range?: Range;
}

interface AboutDocument {
  textDocument: TextDocumentIdentifier;
}

export type PlacesRequest = RequestType<TextDocumentPositionParams & { othersOnly?: boolean }, Location[] | null, void>;

export const viewRequest = new RequestType<TextDocumentPositionParams & { kind: ViewKind }, View | null, void>(
  "affine-ls/view",
);
export const compareRequest = new RequestType<AboutDocument & { before: string }, Verdict[], void>("affine-ls/compare");
export const targetRequest = new RequestType<AboutDocument, string | null, void>("affine-ls/target");
export const originRequest: PlacesRequest = new RequestType("affine-ls/origin");
export const equalMapsRequest: PlacesRequest = new RequestType("affine-ls/equalMaps");
export const printAsRequest = new RequestType<TextDocumentPositionParams & { notation: string }, string | null, void>(
  "affine-ls/printAs",
);
