/** Remakes the README's screenshot: a hover and the picture of a schedule in `examples/blur.affine`. */
import { readFileSync } from "node:fs";
import * as path from "node:path";

import { repository, Workbench } from "./workbench";

const settings = {
  "affine-ls.pictures": false,
  "breadcrumbs.enabled": false,
  "editor.fontSize": 13,
  "editor.hover.above": false,
  "editor.wordWrap": "on",
  "editor.lightbulb.enabled": "off",
  "editor.stickyScroll.enabled": false,
  "security.workspace.trust.enabled": false,
  "workbench.activityBar.location": "hidden",
};

async function main(): Promise<void> {
  const code = new Workbench(path.join(repository, "examples"));
  const lines = readFileSync(path.join(code.workspace, "blur.affine"), "utf8").split("\n");
  const line = lines.findIndex((text) => text.includes("blur_x.compute_at")) + 1;
  try {
    await code.start(settings, { width: 1640, height: 740 });
    await code.page.keyboard.press("Control+B");
    await code.open("blur.affine", line, 4);
    await code.command("Affine: Show Picture");
    await code.picture().waitFor();
    await code.page.mouse.move(0, 0);
    await code.hover();
    await code.sees(".monaco-hover", "Computes");
    await code.page.screenshot({ path: path.join(repository, "docs/images/vscode.png"), animations: "disabled" });
  } finally {
    await code.stop();
  }
}

void main();
