/** A Halide program in a C++ file. */
import assert from "node:assert/strict";

import { code, hover, line, scenario } from "./session";

const target = ".statusbar-item";

export function halideScenarios(): void {
  scenario("checks a C++ file that uses Halide, for the chosen target", async () => {
    await code.open("generator.cpp", 11, 13);
    await code.sees(target, "Halide: x86-64-linux-avx2-fma");
    await code.page.locator('[data-uri$="generator.cpp"] .squiggly-error').waitFor({ state: "attached" });
    await code.hover();
    await code.sees(hover, "Replaces a loop by two");
    await code.open("generator.cpp", 11, 13);
    await code.command("Affine: Show Loop Nest");
    await code.sees(`[data-uri^="affine-ls-nest"] ${line}`, "for x86-64");
    await (await code.sees(target, "Halide: ")).click();
    await (await code.sees(".quick-input-list .monaco-list-row", "host-cuda")).click();
    await code.sees(target, "cuda");
    await code.sees(`[data-uri^="affine-ls-nest"] ${line}`, "for xi in 0..8");
    await code.page.locator('[data-uri$="generator.cpp"] .squiggly-error').waitFor({ state: "detached" });
    await code.command("View: Close Editors in Other Groups");
  });

  scenario("takes no part in renaming in C++ files, and hides the target beside other files", async () => {
    await code.create("plain.cpp", "int main() { return 0; }\n");
    await code.page.locator(target, { hasText: "Halide: " }).waitFor({ state: "detached" });
    await code.page.keyboard.press("F1");
    await code.page.locator(".quick-input-box input").fill(">Rename ");
    await code.sees(".quick-input-list .monaco-list-row", "Rename");
    assert.equal(await code.page.locator(".quick-input-list .monaco-list-row", { hasText: "Rename Symbol" }).count(), 0);
  });
}
