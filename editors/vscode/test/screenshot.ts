/** Remakes the README's screenshot. */
import * as path from "node:path";

import { repository, Workbench } from "./workbench";

async function main(): Promise<void> {
  const code = new Workbench(path.join(repository, "examples"));
  try {
    await code.start();
    await code.page.screenshot({ path: path.join(repository, "docs/images/vscode.png") });
  } finally {
    await code.stop();
  }
}

void main();
