/** A real VS Code (code-server, in headless Chromium) with the packaged extension. `tests/editors/run` supplies all three. */
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import * as path from "node:path";
import { createInterface } from "node:readline";

import { type Browser, chromium, type Locator, type Page } from "playwright-core";

export const repository = path.resolve(__dirname, "../../..");

const quietSettings = {
  "chat.disableAIFeatures": true,
  "editor.minimap.enabled": false,
  "extensions.autoCheckUpdates": false,
  "extensions.ignoreRecommendations": true,
  "files.autoSave": "off",
  "git.enabled": false,
  "security.workspace.trust.startupPrompt": "never",
  "telemetry.telemetryLevel": "off",
  "workbench.enableExperiments": false,
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
};

function required(variable: string): string {
  const value = process.env[variable];
  if (!value) {
    throw new Error(`${variable} is not set: run this through tests/editors/run`);
  }
  return value;
}

/** Text as the editor draws it, where any space may be a non-breaking one. */
export function drawn(text: string): RegExp {
  return new RegExp(text.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&").replaceAll(" ", "\\s"));
}

export class Workbench {
  private readonly home = mkdtempSync(path.join(tmpdir(), "affine-ls-vscode-"));
  readonly workspace = path.join(this.home, "workspace");
  private process: ChildProcess | undefined;
  private browser: Browser | undefined;
  page!: Page;

  constructor(files: string) {
    cpSync(files, this.workspace, { recursive: true });
  }

  /** The workspace starts untrusted, as a new folder does. */
  async start(settings: Record<string, unknown> = {}, viewport = { width: 1500, height: 900 }): Promise<void> {
    this.write("../data/User/settings.json", JSON.stringify({ ...quietSettings, ...settings }));
    const url = await this.startCodeServer();
    this.browser = await chromium.launch({
      executablePath: required("CHROMIUM"),
      args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
    });
    this.page = await this.browser.newPage({ viewport });
    this.page.setDefaultTimeout(Number(process.env.AFFINE_LS_PATIENCE_MS ?? 60_000));
    await this.page.goto(`${url}?folder=${encodeURIComponent(this.workspace)}`);
    await this.page.locator(".explorer-item").first().waitFor();
  }

  async stop(): Promise<void> {
    await this.browser?.close();
    if (this.process?.pid) {
      process.kill(-this.process.pid, "SIGKILL");
    }
    rmSync(this.home, { recursive: true, maxRetries: 5 });
  }

  write(name: string, text: string, mode = 0o644): void {
    const file = path.join(this.workspace, name);
    mkdirSync(path.dirname(file), { recursive: true });
    writeFileSync(file, text, { mode });
  }

  /** Opens a file with the cursor at a line and column, both from 1. */
  async open(name: string, line = 1, column = 1): Promise<void> {
    // By its whole path, since the list of files in which a name is searched may be an old one.
    await this.pick(`${path.join(this.workspace, name)}:${String(line)}:${String(column)}`, name);
    await this.page.locator(`.monaco-editor.focused[data-uri$="${name}"]`).waitFor();
    await this.sees(".statusbar", `Ln ${String(line)},`);
  }

  /** Writes a file and opens it. */
  async create(name: string, text: string, line = 1, column = 1): Promise<void> {
    this.write(name, text);
    await this.open(name, line, column);
  }

  /** Types key by key at a person's pace, so that lists of suggestions have time to open. */
  async type(text: string): Promise<void> {
    for (const key of text) {
      await this.page.keyboard.press(key === "\t" ? "Tab" : key, { delay: 40 });
      await this.page.waitForTimeout(80);
    }
  }

  /** Saves the focused file, and gives its text. */
  async saved(name: string): Promise<string> {
    await this.page.keyboard.press("Control+S");
    await this.page.locator(".tab.dirty", { hasText: name }).waitFor({ state: "detached" });
    return readFileSync(path.join(this.workspace, name), "utf8");
  }

  async command(title: string): Promise<void> {
    await this.pick(`>${title}`, title);
  }

  async hover(): Promise<void> {
    await this.page.keyboard.press("Control+K");
    await this.page.keyboard.press("Control+I");
  }

  picture(): Locator {
    return this.page.frameLocator("iframe.webview").frameLocator("#active-frame").locator("img");
  }

  async sees(selector: string, text: string): Promise<Locator> {
    const found = this.page.locator(selector, { hasText: drawn(text) }).filter({ visible: true }).first();
    await found.waitFor();
    return found;
  }

  private async pick(query: string, label: string): Promise<void> {
    await this.page.keyboard.press("F1");
    await this.page.locator(".quick-input-box input").fill(query);
    await (await this.sees(".quick-input-list .monaco-list-row", label)).click();
  }

  private async startCodeServer(): Promise<string> {
    // The package's launcher would take whichever Node is on PATH, and code-server needs its own.
    const prefix = required("CODE_SERVER_PREFIX");
    const node = path.join(prefix, "bin/node");
    const entry = [
      path.join(prefix, "share/code-server/out/node/entry.js"),
      `--user-data-dir=${this.home}/data`,
      `--extensions-dir=${this.home}/extensions`,
    ];
    const env = { PATH: process.env.PATH, HOME: this.home, EXTENSIONS_GALLERY: "{}" };
    execFileSync(node, [...entry, "--install-extension", required("VSIX")], { env });

    const options = ["--bind-addr=127.0.0.1:0", "--auth=none", "--disable-telemetry", "--disable-update-check", "--disable-proxy"];
    const started = spawn(node, [...entry, ...options], { env, detached: true, stdio: ["ignore", "pipe", "ignore"] });
    this.process = started;
    return new Promise((resolve, reject) => {
      started.on("exit", (status) => {
        reject(new Error(`code-server ended with status ${String(status)}`));
      });
      createInterface(started.stdout).on("line", (line) => {
        const url = /listening on (http:\S+)/.exec(line)?.[1];
        if (url) {
          resolve(url);
        }
      });
    });
  }
}
