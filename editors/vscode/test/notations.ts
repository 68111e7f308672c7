/** Maps and expressions in other notations. */
import assert from "node:assert/strict";

import { code, hover, line, notification, scenario } from "./session";

export function notationScenarios(): void {
  scenario("copies a map as C", async () => {
    await code.create("copied.affine", "#half = affine_map<(i) -> (i floordiv 2)>.on([8])\n", 1, 3);
    await code.command("Affine: Copy Map As");
    await (await code.sees(".quick-input-list .monaco-list-row", "isl")).waitFor();
    await code.page.keyboard.press("ArrowDown");
    await code.page.keyboard.press("Enter");
    await code.sees(notification, "Copied i / 2");
  });

  scenario("explains and simplifies a selection of Python", async () => {
    await code.create("kernel.py", "at = (x // 8) * 8 + x % 8\n", 1, 6);
    await code.page.keyboard.press("Shift+End");
    await code.command("Affine: Explain Selected Expression");
    await code.sees(hover, "The identity");
    await code.command("Affine: Simplify Selected Expression");
    await code.page.locator(line, { hasText: /^at\s=\sx$/ }).waitFor();
    assert.equal(await code.saved("kernel.py"), "at = x\n");
  });
}
