/** The built page in real Chromium. `tests/editors/run web` supplies the browser and the native program. */
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import * as path from "node:path";
import { after, it } from "node:test";
import { brotliCompressSync, constants, deflateSync, gzipSync } from "node:zlib";

import { context } from "esbuild";
import { type BrowserContextOptions, chromium, type Locator, type Page } from "playwright-core";

const { AFFINE_LS: program, CHROMIUM: executablePath } = process.env;
assert(program && executablePath, "run this through tests/editors/run");

const server = await context({});
const { port } = await server.serve({ servedir: "dist", host: "127.0.0.1", port: 0 });
const url = `http://127.0.0.1:${String(port)}/`;
const browser = await chromium.launch({
  executablePath,
  args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});
after(() => Promise.all([browser.close(), server.dispose()]));

function linkTo(text: string, mode = "affine"): string {
  return `${url}#${deflateSync(JSON.stringify({ mode, text, after: "" })).toString("base64url")}`;
}

/** A test in a browser without a history. It leaves a screenshot in the temporary folder. */
function scenario(name: string, body: (page: Page) => Promise<void>, options: BrowserContextOptions = {}): void {
  it(name, async () => {
    const page = await browser.newPage({ viewport: { width: 1300, height: 800 }, ...options });
    page.setDefaultTimeout(Number(process.env.AFFINE_LS_PATIENCE_MS ?? 60_000));
    try {
      await body(page);
    } finally {
      await page.screenshot({ path: path.join(tmpdir(), `affine-ls-web-${name.replace(/\W+/g, "-")}.png`) });
      await page.close();
    }
  });
}

async function sees(page: Page, selector: string, hasText: string | RegExp): Promise<Locator> {
  const found = page.locator(selector, { hasText }).first();
  await found.waitFor();
  return found;
}

async function checked(page: Page): Promise<void> {
  await page.locator('#findings[aria-busy="false"]').waitFor();
}

function native(...parameters: string[]): string {
  return spawnSync(program ?? "", parameters, { encoding: "utf8" }).stdout;
}

function rows<Row>(...parameters: string[]): Row[] {
  const lines = native(...parameters, "--format", "json").split("\n");
  return lines.filter(Boolean).map((line) => JSON.parse(line) as Row);
}

it("is at most 2 MB with Brotli", (test) => {
  const files = readdirSync("dist").map((name) => readFileSync(`dist/${name}`));
  const total = (compress: (file: Buffer) => Buffer): number =>
    files.reduce((sum, file) => sum + compress(file).length, 0);
  const bytes = total((file) => brotliCompressSync(file, { params: { [constants.BROTLI_PARAM_QUALITY]: 9 } }));
  test.diagnostic(`${String(bytes)} bytes with Brotli, ${String(total(gzipSync))} with gzip`);
  assert(bytes <= 2_000_000, `${String(bytes)} bytes`);
});

scenario("opens on a schedule with its finding, picture and nest", async (page) => {
  await page.goto(url);
  await sees(page, ".finding", "equivalent-schedule");
  await page.locator("#picture img").waitFor();
  const nest = await (await sees(page, "#nest pre", "for ")).textContent();
  assert.equal(nest?.trim(), native("lower", "../../examples/blur.affine", "--schedule", "tiled").trim());
});

scenario("gives the findings and values of the native program on every example", async (page) => {
  // Tall enough for the editor to draw every line.
  await page.setViewportSize({ width: 1600, height: 3000 });
  await page.goto(url);
  await checked(page);
  const names = await page.locator("#examples option").evaluateAll((all: HTMLOptionElement[]) => all.map(({ value }) => value));
  const files = names.filter((name) => name.includes("."));
  assert(files.length >= 9);
  for (const name of files) {
    const file = `../../examples/${name}`;
    await page.selectOption("#examples", name);
    await checked(page);
    const findings = rows<{ line: number; severity: string; code: string; message: string }>("check", file);
    assert.deepEqual(
      await page.locator(".finding").allTextContents(),
      findings.map((one) => `line ${String(one.line)}: ${one.severity} ${one.code}${one.message.replaceAll("`", "")}`),
    );
    for (const { line, value } of name.endsWith(".affine") ? rows<{ line: number; value: string }>("eval", file) : []) {
      // A hint shortens a long value.
      await sees(page, `#before .cm-line:nth-child(n + ${String(line)}) .inlay`, value.slice(0, 30));
    }
  }
});

scenario("completes, hovers and fixes, by keyboard alone, in the dark", async (page) => {
  await page.goto(linkTo("/* é😀 */ #tile = affine_map<(i, j) -> (i * 4 + j)>.on([4, 4])\n"));
  await checked(page);
  await page.locator("#before .cm-content").press("Control+End");
  await page.keyboard.type("show #tiel.isInj");
  await page.keyboard.press("Home");
  for (let step = 0; step < 7; step++) {
    await page.keyboard.press("ArrowRight");
  }
  await sees(page, ".finding", "undefined-name");
  await sees(page, "#fixes button:first-child", "#tile");
  await page.keyboard.press("Control+.");
  await page.keyboard.press("Enter");
  await page.keyboard.press("End");
  await page.keyboard.type("e");
  await sees(page, ".cm-tooltip-autocomplete [aria-selected]", "isInjective");
  await page.waitForTimeout(100); // CodeMirror ignores keys for a list that has only just opened.
  await page.keyboard.press("Tab");
  await page.keyboard.type("()");
  await sees(page, ".inlay", "true");
  await page.locator("#before .tok-labelName").first().hover();
  await sees(page, ".cm-tooltip-hover", "i * 4 + j");
}, { colorScheme: "dark" });

scenario("shows the witness of a comparison, and proves it once the two agree", async (page) => {
  await page.goto(url);
  await page.selectOption("#examples", "interchange");
  await sees(page, ".verdict.differs", /%a\[\d, \d\].*"element"/s);
  const before = await page.locator("#before .cm-content").innerText();
  await page.locator("#after .cm-content").fill(before.replaceAll("%sum", "%total"));
  await sees(page, ".verdict.equal", "@smooth");
  await page.keyboard.press("Control+Z");
  await sees(page, ".verdict.differs", "@smooth");
});

scenario("keeps edits over a reload, and shares them as a link", async (page) => {
  await page.goto(linkTo("show 6 * 7"));
  await sees(page, ".inlay", "42");
  await page.locator("#before .cm-content").press("End");
  await page.keyboard.type("0");
  await page.reload();
  await sees(page, ".inlay", "420");
  await page.click("#share");
  await sees(page, "#status", "holds the whole text");
  const other = await browser.newPage();
  await other.goto(page.url());
  await sees(other, ".inlay", "420");
  await other.goto(page.url().slice(0, -9));
  await sees(other, "#status", "cut short");
  await other.close();
});

scenario("keeps the text of a link as text, and refuses one that is too large", async (page) => {
  const markup = '<img class="planted" src="x"> [a](https://example.invalid) ![b](data:image/png,x)';
  await page.goto(linkTo(`#a = 1 /* ${markup} */\n/// ${markup}\n#b = 2\nshow "${markup}`));
  await page.locator("#before .tok-labelName", { hasText: "#b" }).click();
  await sees(page, "#meaning", "planted");
  assert.equal(await page.locator(".planted, a, aside img").count(), 0);
  await page.goto(linkTo(" ".repeat(5 << 20)));
  await sees(page, "#status", "larger than 4 MiB");
});

scenario("goes on beside a hard proof, and after a crash", async (page) => {
  const hard = (n: number): string =>
    `show affine_map<(i, j) -> (xor(i * 3 + j, j * 5 + i + ${String(n)}))>.on([1000, 1000]).bounds()\n`;
  await page.goto(linkTo(`show #none\n${Array.from({ length: 200 }, (_, n) => hard(n)).join("")}`));
  await sees(page, ".finding", "undefined-name");
  await page.locator("#before .cm-content").press("Control+A");
  await page.keyboard.type("show 1 + 1000");
  await sees(page, ".inlay", "1001");
  // The worker that was stuck in the proofs may be ending just now.
  const crash = "setTimeout(() => { throw new Error('a bug'); })";
  await Promise.allSettled(page.workers().map((worker) => worker.evaluate(crash)));
  await sees(page, "#status", "restarted");
  await page.keyboard.type("0");
  await sees(page, ".inlay", "10001");
});

scenario("fits a phone", async (page) => {
  await page.goto(url);
  await page.selectOption("#examples", "tiling.mlir");
  await sees(page, ".finding", "out-of-bounds");
  assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 375);
}, { viewport: { width: 375, height: 740 } });
