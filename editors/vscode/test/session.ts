/** The one VS Code that all scenarios share, since it is slow to start. */
import { tmpdir } from "node:os";
import * as path from "node:path";
import { it } from "node:test";

import { repository, Workbench } from "./workbench";

export const code = new Workbench(path.join(repository, "tests/editors/fixtures"));
export const line = ".view-line";
export const hover = ".monaco-hover";
export const notification = ".notification-list-item";

const wanted = new RegExp(process.env.AFFINE_LS_SCENARIOS ?? "");

/** A test that leaves a screenshot when it fails. */
export function scenario(name: string, body: () => Promise<void>): void {
  if (!wanted.test(name)) {
    return;
  }
  it(name, async () => {
    await code.page.keyboard.press("Escape");
    try {
      await body();
    } catch (error) {
      const screenshot = path.join(tmpdir(), `affine-ls-${name.replace(/\W+/g, "-")}.png`);
      await code.page.screenshot({ path: screenshot });
      throw new Error(`see ${screenshot}`, { cause: error });
    }
  });
}
