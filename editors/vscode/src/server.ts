import * as vscode from "vscode";
import { DidChangeConfigurationNotification, LanguageClient, State } from "vscode-languageclient/node";

import { attachToHosts, hostLanguages, selectorOf } from "./hosts";
import { serverProgram, serverVersion } from "./program";

const needRestart = ["server.path", "mlir.enable", "halide.enable"];

/** The language server's process: starting it, stopping it, and telling the user how it is. */
export class Server implements vscode.Disposable {
  readonly log = vscode.window.createOutputChannel("affine-ls", { log: true });
  private readonly status = vscode.window.createStatusBarItem("affine-ls.status", vscode.StatusBarAlignment.Left);
  private readonly listeners: vscode.Disposable[];
  private readonly configured = new vscode.EventEmitter<void>();
  /** Fires when the server has started or has new settings, so that its answers may have changed. */
  readonly onDidConfigure = this.configured.event;
  /** Whether a file or a command has needed the server yet. */
  isWanted = false;
  private dismissFailure: (() => void) | undefined;
  private client: LanguageClient | undefined;
  /** Starts and stops wait for each other, so that two servers never run at once. */
  private lifecycle = Promise.resolve();

  constructor(private readonly extensionPath: string) {
    this.status.name = "affine-ls";
    this.listeners = [
      vscode.workspace.onDidChangeConfiguration(async (change) => {
        if (needRestart.some((setting) => change.affectsConfiguration(`affine-ls.${setting}`))) {
          await this.restartIfWanted();
        } else if (change.affectsConfiguration("affine-ls")) {
          await this.sendSettings();
        }
      }),
      vscode.workspace.onDidGrantWorkspaceTrust(() => this.restartIfWanted()),
      vscode.window.onDidChangeActiveTextEditor(() => {
        this.showStatusBesideOurFiles();
      }),
      // Choosing a language for an untitled buffer closes it and opens it again.
      vscode.workspace.onDidOpenTextDocument((document) => {
        this.showStatusBesideOurFiles();
        return this.startFor(document);
      }),
      vscode.workspace.onDidSaveTextDocument((document) => this.startFor(document)),
    ];
  }

  /** Starts the server at the first file that needs it. Most C++ and Python projects have none. */
  async startFor(document: vscode.TextDocument): Promise<void> {
    const isOwn = ownLanguages().includes(document.languageId);
    if (!this.isWanted && this.serves(document) && (isOwn || /halide/i.test(document.getText()))) {
      await this.restart();
    }
  }

  restart(): Promise<void> {
    this.isWanted = true;
    return this.enqueue(async () => {
      await this.stopClient();
      await this.startClient();
    });
  }

  stop(): Promise<void> {
    return this.enqueue(() => this.stopClient());
  }

  serves(document: vscode.TextDocument): boolean {
    return [...ownLanguages(), ...hostLanguages()].includes(document.languageId);
  }

  /** The running client, or an error that says why this document has none. */
  async clientFor(document: vscode.TextDocument): Promise<LanguageClient> {
    await (this.isWanted ? this.lifecycle : this.restart());
    if (!this.serves(document)) {
      throw new Error(`affine-ls does not serve this ${document.languageId} file.`);
    }
    if (!this.client?.isRunning()) {
      throw new Error('affine-ls is not running. Run "Affine: Restart Server".');
    }
    return this.client;
  }

  dispose(): void {
    vscode.Disposable.from(...this.listeners, this.configured, this.status, this.log).dispose();
  }

  private async restartIfWanted(): Promise<void> {
    await (this.isWanted ? this.restart() : Promise.all(vscode.workspace.textDocuments.map((one) => this.startFor(one))));
  }

  private enqueue(step: () => Promise<void>): Promise<void> {
    this.lifecycle = this.lifecycle.then(step).catch((error: unknown) => {
      this.reportFailure(error);
    });
    return this.lifecycle;
  }

  private async startClient(): Promise<void> {
    this.dismissFailure?.();
    this.showState(State.Starting, "Starting");
    const command = serverProgram(this.extensionPath);
    // Never the workspace: a bare name would be looked up there on Windows, or with `.` on PATH.
    const cwd = this.extensionPath;
    const version = await serverVersion(command, cwd);
    this.client = new LanguageClient(
      "affine-ls",
      { command, args: ["serve"], options: { cwd } },
      {
        documentSelector: selectorOf(ownLanguages()),
        initializationOptions: settings,
        outputChannel: this.log,
      },
    );
    const { client } = this;
    client.onDidChangeState(({ newState }) => {
      // The client also starts again by itself after a crash, and has then forgotten what was attached.
      if (newState === State.Running) {
        void client.start().then(() => {
          attachToHosts(client);
          this.configured.fire();
        });
      }
      this.showState(newState, `${version}\n${command}`);
    });
    await client.start();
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
      this.configured.fire();
    }
  }

  private reportFailure(error: unknown): void {
    // A notification makes a link of `[a](b)`, and the path may come from the workspace's settings.
    const reason = (error instanceof Error ? error.message : String(error)).trim().replaceAll("](", "] (");
    const message = `affine-ls could not start: ${reason}.`;
    this.log.error(message);
    this.showState(State.Stopped, message);
    const link = `command:workbench.action.openSettings?${encodeURIComponent('"affine-ls.server.path"')}`;
    const title = `${message} Correct or clear the setting [affine-ls.server.path](${link}).`;
    // Only a notification of progress can be taken back, and this one has to go when the setting is corrected.
    const options = { title, location: vscode.ProgressLocation.Notification, cancellable: true };
    const dismissed = new Promise<void>((resolve) => (this.dismissFailure = resolve));
    void vscode.window.withProgress(options, (progress) => {
      progress.report({ increment: 100 });
      return dismissed;
    });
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
    if (ownLanguages().includes(vscode.window.activeTextEditor?.document.languageId ?? "")) {
      this.status.show();
    } else {
      this.status.hide();
    }
  }
}

function settings(): unknown {
  return vscode.workspace.getConfiguration().get("affine-ls");
}

function ownLanguages(): string[] {
  return vscode.workspace.getConfiguration("affine-ls").get<boolean>("mlir.enable") ? ["affine", "mlir"] : ["affine"];
}
