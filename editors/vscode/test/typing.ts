/** Whole lines, typed key by key with the default settings. */
import assert from "node:assert/strict";

import { code, line, scenario } from "./session";

const suggestion = ".suggest-widget .monaco-list-row.focused";

/** Opens a new file that has an error, and waits for its mark: then the server is there to get in the way. */
async function startTyping(name: string, text: string): Promise<string> {
  const start = `show #missing\n${text}`;
  await code.create(name, start, start.split("\n").length);
  await code.page.locator(`[data-uri$="${name}"] .squiggly-error`).first().waitFor({ state: "attached" });
  return start;
}

export function typingScenarios(): void {
  scenario("leaves new and whole names as they are typed", async () => {
    const start = await startTyping("names.affine", "#tile = 1\n#tiles = 2\n");
    const typed = "param M\ninput a\n#t = #tile\nshow #t\nf(x, y) = x + M\noutput f(8, 8)\nf.parallel(y)\n";
    await code.type(typed);
    assert.equal(await code.saved("names.affine"), start + typed);
  });

  scenario("fills in the fields of a snippet with Tab", async () => {
    const start = await startTyping("fields.affine", "");
    await code.type("pipel");
    await code.sees(suggestion, "pipeline");
    await code.type("\tA\tp\t8\t4\t");
    assert.equal(await code.saved("fields.affine"), `${start}input A(8, 4)\np(x, y) = A(x, y)\noutput p(8, 4)`);
  });

  scenario("ranks directives, and highlights the parameter that is being typed", async () => {
    await startTyping("help.affine", "f(j, i) = i + j\noutput f(8, 8)\n");
    await code.type("f.co");
    assert.match(await (await code.sees(suggestion, "compute_")).innerText(), /^compute_(at|root)/);
    await code.page.keyboard.press("Backspace");
    await code.page.keyboard.press("Backspace");
    for (const [typed, parameter] of [
      ["tile(j, i, jo, io, ji, ii, ", "x_factor"],
      ["4, 4)\nrdom r(0, ", "extent"],
      ["4)\ninput a(", "x_size"],
    ] as const) {
      await code.type(typed);
      await code.sees(".parameter-hints-widget .parameter.active", parameter);
    }
  });

  scenario("comments a line and closes a bracket in a .mlir file", async () => {
    await code.create("brackets.mlir", "\n");
    await code.type("func.func @f(");
    await code.page.keyboard.press("Control+/");
    assert.equal(await code.saved("brackets.mlir"), "// func.func @f()\n");
  });

  scenario("shows the hint of each operand of a linalg.generic in full", async () => {
    const map = (results: string): string => `affine_map<(d0, d1, d2, d3, d4, d5) -> (${results})>`;
    const type = "memref<2x2x2x2x2x2xf32>";
    const text = `#a = ${map("d0, d1, d2, d3, d4, d5")}
#b = ${map("d1, d0, d2, d3, d4, d5")}
#c = ${map("d5, d4, d3, d2, d1, d0")}
!t = ${type}
func.func @f(%a: !t, %b: !t, %c: !t) {
  linalg.generic {indexing_maps = [#a, #b, #c], iterator_types = [${Array(6).fill('"parallel"').join(", ")}]}
    ins(%a, %b : !t, !t) outs(%c : !t) {
  ^bb0(%x: f32, %y: f32, %z: f32):
    linalg.yield %x : f32
  }
  return
}
`;
    await code.create("hints.mlir", text);
    const operands = code.page.locator(line, { hasText: /ins\(%a.*\[.*%b.*\[.*%c.*\[.*\]/ });
    assert.doesNotMatch(await operands.innerText(), /…/);
  });
}
