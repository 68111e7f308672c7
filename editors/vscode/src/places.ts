import * as vscode from "vscode";

import { equalMapsRequest, originRequest, type PlacesRequest } from "./protocol";
import type { Server } from "./server";

interface Search {
  request: PlacesRequest;
  command: "editor.action.goToLocations" | "editor.action.peekLocations";
  whenEmpty: string;
}

export const origin: Search = {
  request: originRequest,
  command: "editor.action.goToLocations",
  whenEmpty: "No origin here: put the cursor on a value of a .mlir file.",
};

export const equalMaps: Search = {
  request: equalMapsRequest,
  command: "editor.action.peekLocations",
  whenEmpty: "No equal map: is the cursor on a map?",
};

/** Asks the server for places, and hands them to one of VS Code's commands that show locations. */
export async function showPlaces(
  server: Server,
  { request, command, whenEmpty }: Search,
  { document, selection }: vscode.TextEditor,
): Promise<void> {
  const client = await server.clientFor(document);
  const params = client.code2ProtocolConverter.asTextDocumentPositionParams(document, selection.active);
  const places = await client.protocol2CodeConverter.asReferences(await client.sendRequest(request, params));
  if (places?.length) {
    await vscode.commands.executeCommand(command, document.uri, selection.active, places, "peek");
  } else {
    void vscode.window.showInformationMessage(whenEmpty);
  }
}
