/** One session in VS Code. The tests run in order, and later ones build on the state that earlier ones leave. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import * as path from "node:path";
import { after, before, describe } from "node:test";

import { comparisonScenarios } from "./comparison";
import { halideScenarios } from "./halide";
import { notationScenarios } from "./notations";
import { code, hover, line, notification, scenario } from "./session";
import { typingScenarios } from "./typing";
import { viewScenarios } from "./views";
import { drawn } from "./workbench";

const markOfWorkspaceServer = path.join(code.workspace, "server-ran");

function setWorkspaceSettings(settings: Record<string, unknown>): void {
  code.write(".vscode/settings.json", JSON.stringify(settings));
}

/** Claims `.mlir` as LLVM's extension does: with a language, a grammar and a hover. It adds no comments or brackets. */
function installOtherMlirExtension(): void {
  const folder = "../extensions/other.mlir-1.0.0";
  const manifest = {
    name: "mlir",
    publisher: "other",
    version: "1.0.0",
    engines: { vscode: "^1.91.0" },
    main: "main.js",
    activationEvents: ["onStartupFinished"],
    capabilities: { untrustedWorkspaces: { supported: true } },
    contributes: {
      languages: [{ id: "mlir", extensions: [".mlir"] }],
      grammars: [{ language: "mlir", scopeName: "source.mlir", path: "grammar.json" }],
    },
  };
  const grammar = { scopeName: "source.mlir", patterns: [{ name: "keyword.control", match: "\\bto\\b" }] };
  code.write(`${folder}/package.json`, JSON.stringify(manifest));
  code.write(`${folder}/grammar.json`, JSON.stringify(grammar));
  code.write(
    `${folder}/main.js`,
    `exports.activate = () => require("vscode").languages.registerHoverProvider(
       { scheme: "file", language: "mlir" }, { provideHover: () => ({ contents: ["the other hover"] }) });`,
  );
}

/** Waits for a word in a colour of its own: `mtk1` is that of plain text. */
async function seesHighlighted(word: string): Promise<void> {
  await code.page.locator(`${line} [class^=mtk]:not(.mtk1)`, { hasText: new RegExp(`^\\s*${word}\\s*$`) }).first().waitFor();
}

async function applyQuickFix(title: string): Promise<void> {
  await code.page.keyboard.press("Control+.");
  await code.sees(".action-widget .monaco-list-row.focused", title);
  await code.page.keyboard.press("Enter");
}

describe("VS Code", () => {
  before(async () => {
    installOtherMlirExtension();
    code.write("server", `#!/bin/sh\ntouch '${markOfWorkspaceServer}'\nexit 1\n`, 0o755);
    setWorkspaceSettings({ "affine-ls.server.path": path.join(code.workspace, "server") });
    await code.start();
  });
  after(() => code.stop());

  scenario("highlights a file and shows the server's status", async () => {
    await code.open("maps.affine");
    await seesHighlighted("affine_map");
    await seesHighlighted("8");
    await code.page.locator(".statusbar-item", { hasText: "affine-ls" }).locator(".codicon-check").waitFor();
  });

  scenario("marks an error and applies its quick fix", async () => {
    await code.page.locator(".squiggly-error").waitFor({ state: "attached" });
    await code.open("maps.affine", 3, 18);
    await code.hover();
    await code.sees(hover, "undefined-name");
    await applyQuickFix("#rows");
    await code.sees(line, "*/ #rows");
    await code.page.locator(".squiggly-error").waitFor({ state: "detached" });
  });

  scenario("shows a hover, with a picture", async () => {
    await code.open("maps.affine", 2, 3);
    await code.hover();
    await code.sees(hover, "identity");
    await code.open("maps.affine", 5, 3);
    await code.hover();
    const picture = await code.page.locator(`${hover} img[src^="data:image/svg"]`).boundingBox();
    const frame = await (await code.sees(hover, "#grid")).boundingBox();
    assert(picture && frame && picture.y + picture.height / 2 < frame.y + frame.height, "the picture is below the fold");
  });

  scenario("renames a map", async () => {
    await code.open("maps.affine", 2, 3);
    await code.page.keyboard.press("F2");
    await code.page.locator("input.rename-input:focus").fill("#same");
    await code.page.keyboard.press("Enter");
    await code.sees(line, "show #same.compose(#rows)");
  });

  scenario("renames a map across two files", async () => {
    await code.open("importer.affine", 2, 8);
    await code.page.locator(".statusbar-item", { hasText: "affine-ls" }).locator(".codicon-check").waitFor();
    await code.page.keyboard.press("F2");
    await code.page.locator("input.rename-input:focus").fill("#common");
    await code.page.keyboard.press("Enter");
    await code.sees(line, "show #common");
    await code.open("library.affine");
    await code.sees(line, "#common = affine_map");
  });

  scenario("completes a method and a snippet", async () => {
    await code.open("maps.affine", 7, 1);
    await code.page.keyboard.type("show #grid.isInj");
    await code.sees(".suggest-widget .monaco-list-row.focused", "isInjective");
    await code.page.keyboard.press("Tab");
    await code.sees(line, "show #grid.isInjective");
    await code.page.keyboard.press("Escape");
    await code.page.keyboard.press("Control+Enter");
    await code.page.keyboard.type("layout");
    await code.sees(".suggest-widget .monaco-list-row.focused", "layout");
    await code.page.keyboard.press("Tab");
    await code.sees(line, "i mod 32, j mod 32");
  });

  typingScenarios();
  viewScenarios();
  notationScenarios();
  halideScenarios();

  scenario("hovers and fixes a .mlir file beside another MLIR extension", async () => {
    await code.open("kernel.mlir", 4, 4);
    await seesHighlighted("to"); // Only the other grammar colours this word.
    await code.page.locator(".squiggly-info").first().waitFor({ state: "attached" });
    await code.hover();
    await code.sees(hover, "%i * 32 + %j");
    await code.sees(hover, "the other hover");
    await code.open("kernel.mlir", 2, 3);
    await applyQuickFix("#first");
    await code.sees(line, "affine.apply #first(%j, %i)");
  });

  scenario("goes to the origin of a view", async () => {
    await code.open("kernel.mlir", 5, 5);
    await code.command("Affine: Go to Origin");
    await code.sees(".statusbar", "Ln 2, Col 41");
  });

  scenario("finds equal maps in a file that is not open", async () => {
    code.write("wide.affine", "#wide = affine_map<(a, b) -> (b + 32 * a)>\n");
    await code.sees(".explorer-item", "wide.affine");
    await code.open("kernel.mlir", 1, 3);
    await code.command("Affine: Find Equal Maps");
    await code.sees(".peekview-widget", "wide.affine");
  });

  scenario("says that a map has no equal", async () => {
    await code.create("lonely.affine", "#lonely = affine_map<(a) -> (a * 977)>\n");
    await code.command("Affine: Find Equal Maps");
    await code.sees(notification, "No other map in the workspace");
    await code.command("Notifications: Clear All Notifications");
  });

  scenario("serves an untitled buffer, also after a restart", async () => {
    await code.command("File: New Untitled Text File");
    await code.command("Change Language Mode");
    await code.page.locator(".quick-input-box input").fill("Affine");
    await (await code.sees(".quick-input-list .monaco-list-row", "(affine)")).click();
    await code.sees(".statusbar-item", "affine-ls");
    await code.command("Affine: Restart Server");
    await code.page.keyboard.type("show 6 * 7 + 1000");
    await code.sees(line, "1042");
  });

  scenario("applies settings without a restart", async () => {
    setWorkspaceSettings({ "affine-ls.server.path": path.join(code.workspace, "server"), "affine-ls.inlayHints": false });
    await code.page.locator(line, { hasText: drawn("1042") }).waitFor({ state: "detached" });
  });

  scenario("runs the workspace's server only once the workspace is trusted", async () => {
    assert(!existsSync(markOfWorkspaceServer));
    await code.command("Workspaces: Manage Workspace Trust");
    await code.page.getByRole("button", { name: /^Trust\b(?! Parent)/ }).first().click();
    await code.sees(notification, "affine-ls could not start");
    assert(existsSync(markOfWorkspaceServer));
  });

  scenario("says what is wrong with the server's path, until it is corrected", async () => {
    code.write("other", "#!/bin/sh\necho other 1.0\n", 0o755);
    for (const [program, fault] of [
      ["absent-server", "absent-server was not found"],
      [code.workspace, "workspace is a folder"],
      ["./other", "other is another program"],
      ["./maps.affine", "maps.affine may not be run"],
    ] as const) {
      // VS Code shows at most three notifications in 800 ms, and puts the rest under the bell.
      await code.page.waitForTimeout(1000);
      setWorkspaceSettings({ "affine-ls.server.path": program });
      await code.sees(notification, fault);
      assert.equal(await code.page.locator(notification, { hasText: /EACCES|EPIPE/ }).count(), 0);
    }
    setWorkspaceSettings({});
    await code.page.locator(notification, { hasText: "could not start" }).first().waitFor({ state: "detached" });
  });

  comparisonScenarios();

  scenario("leaves .mlir files alone when told to", async () => {
    setWorkspaceSettings({ "affine-ls.mlir.enable": false });
    await code.open("maps.affine");
    await code.page.locator(".statusbar-item", { hasText: "affine-ls" }).locator(".codicon-check").waitFor();
    await code.open("kernel.mlir", 3, 4);
    await code.hover();
    assert.doesNotMatch(await (await code.sees(hover, "the other hover")).innerText(), /%i/);
  });
});
