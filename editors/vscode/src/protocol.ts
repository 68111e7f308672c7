/** The server's own requests, beyond the Language Server Protocol. */
import {
  type Location,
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

interface AboutDocument {
  textDocument: TextDocumentIdentifier;
}

export type PlacesRequest = RequestType<TextDocumentPositionParams & { othersOnly?: boolean }, Location[] | null, void>;

export const viewRequest = new RequestType<TextDocumentPositionParams & { kind: ViewKind }, View | null, void>(
  "affine-ls/view",
);
export const targetRequest = new RequestType<AboutDocument, string | null, void>("affine-ls/target");
export const originRequest: PlacesRequest = new RequestType("affine-ls/origin");
export const equalMapsRequest: PlacesRequest = new RequestType("affine-ls/equalMaps");
