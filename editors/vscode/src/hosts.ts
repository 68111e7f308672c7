/** C++ and Python files, which have a language server of their own. */
import * as vscode from "vscode";
import { type LanguageClient, TextDocumentSyncKind } from "vscode-languageclient/node";

export function hostLanguages(): string[] {
  return vscode.workspace.getConfiguration("affine-ls").get<boolean>("halide.enable") ? ["cpp", "cuda-cpp", "python"] : [];
}

export function selectorOf(languages: string[]): { language: string; scheme: string }[] {
  return languages.flatMap((language) => ["file", "untitled"].map((scheme) => ({ language, scheme })));
}

/**
 * Attaches only the features whose answers VS Code adds to those of other servers. For formatting, renaming, folding
 * and colours it would have to choose one server.
 */
export function attachToHosts(client: LanguageClient): void {
  const documentSelector = selectorOf(hostLanguages());
  const { codeActionProvider } = client.initializeResult?.capabilities ?? {};
  const plain = { id: "hosts", registerOptions: { documentSelector } };
  const syncKind = TextDocumentSyncKind.Incremental;
  const actions = typeof codeActionProvider === "object" ? codeActionProvider : {};
  client.getFeature("textDocument/didOpen").register(plain);
  client.getFeature("textDocument/didChange").register({ ...plain, registerOptions: { documentSelector, syncKind } });
  client.getFeature("textDocument/didClose").register(plain);
  client.getFeature("textDocument/hover").register(plain);
  client.getFeature("textDocument/inlayHint").register(plain);
  client.getFeature("textDocument/codeAction").register({ ...plain, registerOptions: { documentSelector, ...actions } });
}
