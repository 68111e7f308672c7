import { execFile } from "node:child_process";
import { promisify } from "node:util";

import * as vscode from "vscode";
import { DidChangeConfigurationNotification, LanguageClient, State } from "vscode-languageclient/node";

import { serverProgram } from "./program";

const versionTimeoutMs = 10_000;

/** The language server's process: starting it, stopping it, and telling the user how it is. */
export class Server implements vscode.Disposable {
  readonly log = vscode.window.createOutputChannel("affine-ls", { log: true });
  private readonly status = vscode.window.createStatusBarItem("affine-ls.status", vscode.StatusBarAlignment.Left);
  private readonly listeners: vscode.Disposable[];
  private client: LanguageClient | undefined;
  /** Starts and stops wait for each other, so that two servers never run at once. */
  private lifecycle = Promise.resolve();

  constructor(private readonly extensionPath: string) {
    this.status.name = "affine-ls";
    this.listeners = [
      vscode.workspace.onDidChangeConfiguration(async (change) => {
        if (change.affectsConfiguration("affine-ls.server.path") || change.affectsConfiguration("affine-ls.mlir.enable")) {
          await this.restart();
        } else if (change.affectsConfiguration("affine-ls")) {
          await this.sendSettings();
        }
      }),
      vscode.workspace.onDidGrantWorkspaceTrust(() => this.restart()),
      vscode.window.onDidChangeActiveTextEditor(() => {
        this.showStatusBesideOurFiles();
      }),
    ];
  }

  restart(): Promise<void> {
    return this.enqueue(async () => {
      await this.stopClient();
      await this.startClient();
    });
  }

  stop(): Promise<void> {
    return this.enqueue(() => this.stopClient());
  }

  /** The running client, or an error that says why this document has none. */
  async clientFor(document: vscode.TextDocument): Promise<LanguageClient> {
    await this.lifecycle;
    if (!servedLanguages().includes(document.languageId)) {
      throw new Error(`affine-ls does not serve this ${document.languageId} file.`);
    }
    if (!this.client?.isRunning()) {
      throw new Error('affine-ls is not running. Run "Affine: Restart Server".');
    }
    return this.client;
  }

  dispose(): void {
    vscode.Disposable.from(...this.listeners, this.status, this.log).dispose();
  }

  private enqueue(step: () => Promise<void>): Promise<void> {
    this.lifecycle = this.lifecycle.then(step).catch((error: unknown) => {
      void this.reportFailure(error);
    });
    return this.lifecycle;
  }

  private async startClient(): Promise<void> {
    this.showState(State.Starting, "Starting");
    const command = serverProgram(this.extensionPath);
    // Never the workspace: a bare name would be looked up there on Windows, or with `.` on PATH.
    const cwd = this.extensionPath;
    const { stdout } = await promisify(execFile)(command, ["--version"], { cwd, timeout: versionTimeoutMs });
    this.client = new LanguageClient(
      "affine-ls",
      { command, args: ["serve"], options: { cwd } },
      {
        documentSelector: servedLanguages().flatMap((language) => [
          { language, scheme: "file" },
          { language, scheme: "untitled" },
        ]),
        initializationOptions: settings,
        outputChannel: this.log,
      },
    );
    this.client.onDidChangeState(({ newState }) => {
      this.showState(newState, `${stdout.trim()}\n${command}`);
    });
    await this.client.start();
  }

  private async stopClient(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    // A server that hangs is a reason to restart, not an obstacle: the client kills it after its timeout.
    await client?.dispose().catch((error: unknown) => {
      this.log.warn(`The server did not stop cleanly: ${String(error)}`);
    });
  }

  private async sendSettings(): Promise<void> {
    await this.lifecycle;
    if (this.client?.isRunning()) {
      await this.client.sendNotification(DidChangeConfigurationNotification.type, { settings: { "affine-ls": settings() } });
    }
  }

  private async reportFailure(error: unknown): Promise<void> {
    const message = `affine-ls could not start: ${explain(error)}.`;
    this.log.error(message);
    this.showState(State.Stopped, message);
    const advice = 'Install it with "cargo install", or correct the setting affine-ls.server.path.';
    if (await vscode.window.showErrorMessage(`${message} ${advice}`, "Open Settings")) {
      await vscode.commands.executeCommand("workbench.action.openSettings", "affine-ls.server.path");
    }
  }

  private showState(state: State, detail: string): void {
    const down = state !== State.Running && state !== State.Starting;
    const icon = down ? "error" : state === State.Running ? "check" : "loading~spin";
    this.status.text = `$(${icon}) affine-ls`;
    this.status.tooltip = `${detail}\nClick to ${down ? "restart the server" : "see the log"}.`;
    this.status.command = down ? "affine-ls.restart" : "affine-ls.showLog";
    this.status.backgroundColor = down ? new vscode.ThemeColor("statusBarItem.errorBackground") : undefined;
    this.showStatusBesideOurFiles();
  }

  private showStatusBesideOurFiles(): void {
    if (servedLanguages().includes(vscode.window.activeTextEditor?.document.languageId ?? "")) {
      this.status.show();
    } else {
      this.status.hide();
    }
  }
}

function settings(): unknown {
  return vscode.workspace.getConfiguration().get("affine-ls");
}

function servedLanguages(): string[] {
  return vscode.workspace.getConfiguration("affine-ls").get<boolean>("mlir.enable") ? ["affine", "mlir"] : ["affine"];
}

function explain(error: unknown): string {
  if (!(error instanceof Error)) {
    return String(error);
  }
  const { code, path } = error as NodeJS.ErrnoException;
  return code === "ENOENT" && path ? `${path} was not found` : error.message.trim();
}
