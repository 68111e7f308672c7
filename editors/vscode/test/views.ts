/** The views beside the source. */
import assert from "node:assert/strict";

import { code, line, scenario } from "./session";

const nest = `[data-uri^="affine-ls-nest"] ${line}`;
const tab = ".tab";

export function viewScenarios(): void {
  scenario("shows a picture beside the source", async () => {
    await code.open("maps.affine", 5, 3);
    await code.command("Affine: Show Picture");
    await code.picture().waitFor();
    await code.command("View: Close Editors in Other Groups");
  });

  scenario("shows a loop nest that follows edits", async () => {
    await code.open("split.affine", 3, 4);
    await code.command("Affine: Show Loop Nest");
    await code.sees(nest, "in 0..8");
    await code.open("split.affine", 1, 1);
    await code.page.keyboard.type("// A new first line, which moves the rest down.\n");
    await code.open("split.affine", 4, 26);
    await code.page.keyboard.press("Delete");
    await code.page.keyboard.type("2");
    await code.sees(nest, "in 0..32");
    await code.command("Affine: Show Lowering Steps");
    await code.sees(`[data-uri^="affine-ls-steps"] ${line}`, "LetStmt");
    await code.command("View: Close Editors in Other Groups");
  });

  scenario("keeps a view current when its source is closed and opened again", async () => {
    await code.create("reopened.affine", "f(x) = x\noutput f(64)\nf.split(x, outer, inner, 8)\n", 3, 4);
    await code.command("Affine: Show Loop Nest");
    await code.sees(nest, "in 0..8");
    await code.open("maps.affine");
    await code.page.locator(tab, { hasText: "reopened.affine" }).click({ button: "middle" });
    await code.sees(nest, "(out of date)");
    await code.open("reopened.affine", 3, 26);
    await code.page.keyboard.press("Delete");
    await code.type("2");
    await code.sees(nest, "in 0..32");
    assert.equal(await code.page.locator(nest, { hasText: "date" }).count(), 0);
    await code.command("View: Close Editors in Other Groups");
  });

  scenario("shows the same picture after its line is deleted and brought back", async () => {
    const map = (name: string, result: string): string => `#${name} = affine_map<(i, j) -> (${result})>.on([4, 4])\n`;
    await code.create("undone.affine", map("upper", "i * 4 + j") + map("lower", "j * 4 + i"), 1, 3);
    await code.command("Affine: Show Picture");
    const before = await code.picture().getAttribute("src");
    await code.open("undone.affine", 1, 3);
    await code.page.keyboard.press("Control+Shift+K");
    await code.sees(tab, "#upper (out of date)");
    await code.page.keyboard.press("Control+Z");
    await code.page.locator(tab, { hasText: /^#upper$/ }).waitFor();
    assert.equal(await code.picture().last().getAttribute("src"), before);
    await code.command("View: Close Editors in Other Groups");
  });
}
