import * as vscode from "vscode";

import { equalMapsRequest, originRequest, type PlacesRequest } from "./protocol";
import type { Server } from "./server";

interface Search {
  request: PlacesRequest;
  command: "editor.action.goToLocations" | "editor.action.peekLocations";
  whenEmpty: string;
  /** For an answer of `null`, which says that the cursor is on nothing that can be searched for. */
  whenMisplaced: string;
}

const noOrigin = "No origin here: put the cursor on a value of a .mlir file.";

export const origin: Search = {
  request: originRequest,
  command: "editor.action.goToLocations",
  whenEmpty: noOrigin,
  whenMisplaced: noOrigin,
};

export const equalMaps: Search = {
  request: equalMapsRequest,
  command: "editor.action.peekLocations",
  whenEmpty: "No other map in the workspace is proved equal to this one.",
  whenMisplaced: "No map here: put the cursor on a map or its name.",
};

/** Asks the server for places, and hands them to one of VS Code's commands that show locations. */
export async function showPlaces(
  server: Server,
  { request, command, whenEmpty, whenMisplaced }: Search,
  { document, selection }: vscode.TextEditor,
): Promise<void> {
  const client = await server.clientFor(document);
  const params = client.code2ProtocolConverter.asTextDocumentPositionParams(document, selection.active);
  const found = await client.sendRequest(request, { ...params, othersOnly: true });
  const places = await client.protocol2CodeConverter.asReferences(found);
  if (places?.length) {
    await vscode.commands.executeCommand(command, document.uri, selection.active, places, "peek");
  } else {
    void vscode.window.showInformationMessage(found ? whenEmpty : whenMisplaced);
  }
}
