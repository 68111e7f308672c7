import * as vscode from "vscode";

import { Comparison } from "./comparison";
import { copyAs, explainSelection, simplifySelection } from "./notations";
import { equalMaps, origin, showPlaces } from "./places";
import { Server } from "./server";
import { Target } from "./target";
import { Views } from "./views";

let server: Server | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const running = new Server(context.extensionPath);
  server = running;
  const views = new Views(running);
  const comparison = new Comparison(running);
  const target = new Target(running);

  const atCursor = (command: (editor: vscode.TextEditor) => Promise<void>) => async (): Promise<void> => {
    if (vscode.window.activeTextEditor) {
      await command(vscode.window.activeTextEditor);
    }
  };
  const commands: Record<string, () => unknown> = {
    "affine-ls.showLoopNest": atCursor((editor) => views.open("nest", editor)),
    "affine-ls.showSteps": atCursor((editor) => views.open("steps", editor)),
    "affine-ls.showPicture": atCursor((editor) => views.open("picture", editor)),
    "affine-ls.goToOrigin": atCursor((editor) => showPlaces(running, origin, editor)),
    "affine-ls.findEqualMaps": atCursor((editor) => showPlaces(running, equalMaps, editor)),
    "affine-ls.compare": atCursor((editor) => comparison.start(editor)),
    "affine-ls.chooseTarget": () => target.choose(),
    "affine-ls.copyAs": atCursor((editor) => copyAs(running, editor)),
    "affine-ls.explainSelection": atCursor((editor) => explainSelection(context.extensionPath, editor)),
    "affine-ls.simplifySelection": atCursor((editor) => simplifySelection(context.extensionPath, editor)),
    "affine-ls.restart": () => running.restart(),
    "affine-ls.showLog": () => {
      running.log.show();
    },
  };
  context.subscriptions.push(
    running,
    views,
    comparison,
    target,
    ...Object.entries(commands).map(([name, command]) => vscode.commands.registerCommand(name, command)),
  );
  await Promise.all(vscode.workspace.textDocuments.map((document) => running.startFor(document)));
}

export async function deactivate(): Promise<void> {
  await server?.stop();
}
