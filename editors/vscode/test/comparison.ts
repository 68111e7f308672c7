/** Comparing a `.mlir` file with another version of it. */
import { execFileSync } from "node:child_process";

import { code, line, scenario } from "./session";

const verdicts = `[data-uri^="affine-ls-comparison"] ${line}`;

async function compareWith(version: string): Promise<void> {
  await code.command("Affine: Compare Meaning With");
  await (await code.sees(".quick-input-list .monaco-list-row", version)).click();
}

/** They need a trusted workspace, for git. */
export function comparisonScenarios(): void {
  scenario("compares a kernel with its saved and committed versions, as it is edited", async () => {
    for (const call of ["init", "add fill.mlir", "-c user.name=test -c user.email= commit -m Add"]) {
      execFileSync("git", call.split(" "), { cwd: code.workspace, stdio: "ignore" });
    }
    await code.open("fill.mlir", 2, 24);
    await compareWith("last saved");
    await code.sees(verdicts, "@fill: equal");
    await code.open("fill.mlir", 2, 24);
    await code.page.keyboard.press("Delete");
    await code.type("7");
    await code.sees(verdicts, "@fill: differs");
    await code.sees(verdicts, "%a[7]");
    await code.page.locator('[data-uri$="fill.mlir"] .squiggly-warning').first().waitFor({ state: "attached" });
    await code.saved("fill.mlir");
    await compareWith("last saved");
    await code.sees(verdicts, "@fill: equal");
    await compareWith("last committed");
    await code.sees(verdicts, "@fill: differs");
    await code.command("View: Close Editors in Other Groups");
    await code.page.locator('[data-uri$="fill.mlir"] .squiggly-warning').first().waitFor({ state: "detached" });
  });
}
