import * as vscode from "vscode";

import type { PlacesRequest } from "./protocol";
import type { Server } from "./server";

/** Jumps to the one place in the server's answer, or lists several beside the cursor. */
export async function showPlaces(
  server: Server,
  request: PlacesRequest,
  { document, selection }: vscode.TextEditor,
  whenEmpty: string,
): Promise<void> {
  const client = await server.clientFor(document);
  const params = client.code2ProtocolConverter.asTextDocumentPositionParams(document, selection.active);
  const places = await client.protocol2CodeConverter.asReferences(await client.sendRequest(request, params));
  await vscode.commands.executeCommand(
    "editor.action.goToLocations",
    document.uri,
    selection.active,
    places ?? [],
    "peek",
    whenEmpty,
  );
}
