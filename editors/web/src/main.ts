import { Analyst } from "./analyst";
import { byId, element } from "./dom";
import { type Draft, modes, pack, store, stored, unpack } from "./draft";
import { Editor, type EditorEvents } from "./editor";
import { type Example, examples, groupNames } from "./examples";
import { showCursor, showFindings, showVerdicts } from "./panel";

const modeMenu = byId("mode", HTMLSelectElement);
const exampleMenu = byId("examples", HTMLSelectElement);

function tell(message: string): void {
  byId("status", HTMLElement).textContent = message;
}

class Playground {
  private readonly before: Editor;
  private readonly after: Editor;
  private mode: Draft["mode"] = "affine";
  /** While a link is being opened its text is not stored, so that a look at it costs nobody their own draft. */
  private isLoading = false;

  constructor(core: WebAssembly.Module) {
    const onCrash = (reason: string): void => {
      tell(`The analysis crashed and was restarted (${reason}).`);
    };
    const analysts = { quick: new Analyst(core, onCrash), prover: new Analyst(core, onCrash) };
    const events = (editor: () => Editor): EditorEvents => ({
      edited: () => {
        this.follow();
      },
      moved: () => {
        this.explain(editor());
      },
      diagnosed: () => {
        showFindings(this.editors);
        this.explain(editor());
      },
    });
    this.before = new Editor(byId("before", HTMLElement), analysts, events(() => this.before));
    this.after = new Editor(byId("after", HTMLElement), analysts, events(() => this.after));
  }

  get draft(): Draft {
    return { mode: this.mode, text: this.before.text, after: this.after.text };
  }

  load({ mode, text, after }: Draft, cursor = 0): void {
    this.mode = modeMenu.value = document.body.dataset.mode = mode;
    this.isLoading = true;
    this.after.load("mlir", after);
    this.before.load(mode === "affine" ? "affine" : "mlir", text, cursor);
    this.isLoading = false;
    void this.compare();
  }

  /** Stores the text. The address then drops its link, which a reload would open in place of the edits. */
  keep(): void {
    if (location.hash) {
      history.replaceState(null, "", location.pathname + location.search);
    }
    tell(store(this.draft) ? "" : "The browser does not store this text: a reload would lose it.");
  }

  async format(): Promise<void> {
    const { doc } = this.before.view.state;
    this.before.apply((await this.before.ask("quick", "format", [])) ?? [], doc);
  }

  private get editors(): Editor[] {
    return this.mode === "diff" ? [this.before, this.after] : [this.before];
  }

  private follow(): void {
    showFindings(this.editors);
    if (!this.isLoading) {
      this.keep();
      void this.compare();
    }
  }

  private explain(editor: Editor): void {
    if (editor === (this.after.view.hasFocus ? this.after : this.before)) {
      void showCursor(editor);
    }
  }

  private async compare(): Promise<void> {
    if (this.mode !== "diff") {
      showVerdicts([]);
      return;
    }
    showVerdicts("Comparing…");
    const [before, after] = [this.before.view.state.doc, this.after.view.state.doc];
    const isWanted = (): boolean =>
      this.mode === "diff" && this.before.view.state.doc === before && this.after.view.state.doc === after;
    const rows = await this.before.ask("prover", "compare", [this.after.text], isWanted);
    if (isWanted()) {
      showVerdicts(rows?.length === 0 ? "There is no function to compare." : (rows ?? "The comparison did not finish."));
    }
  }
}

async function share(playground: Playground): Promise<void> {
  history.replaceState(null, "", `#${await pack(playground.draft)}`);
  try {
    await navigator.clipboard.writeText(location.href);
    tell("The link is copied. It holds the whole text.");
  } catch {
    tell("The link is in the address bar. It holds the whole text.");
  }
}

/** Gives whether the address holds a text. */
async function openLink(playground: Playground): Promise<boolean> {
  const draft = location.hash && (await unpack(location.hash.slice(1)).catch(() => undefined));
  if (draft) {
    playground.load(draft);
  } else if (location.hash) {
    tell("This link is cut short, damaged or larger than 4 MiB.");
  }
  return Boolean(draft);
}

function connectControls(playground: Playground): void {
  for (const label of groupNames) {
    const options = examples.filter(({ group }) => group === label).map(({ title, name }) => new Option(title, name));
    exampleMenu.append(Object.assign(element("optgroup", "", ...options), { label }));
  }
  const replace = ({ draft, cursor }: Pick<Example, "draft" | "cursor">): void => {
    playground.load(draft, cursor);
    playground.keep();
  };
  exampleMenu.onchange = () => {
    examples.filter(({ name }) => name === exampleMenu.value).forEach(replace);
  };
  modeMenu.onchange = () => {
    const { text, after } = playground.draft;
    const mode = modes.find((one) => one === modeMenu.value) ?? "affine";
    replace({ draft: { mode, text, after: mode === "diff" ? after || text : after }, cursor: 0 });
  };
  byId("format", HTMLButtonElement).onclick = () => playground.format();
  byId("share", HTMLButtonElement).onclick = () =>
    share(playground).catch((error: unknown) => {
      tell(`There is no link: ${error instanceof Error ? error.message : String(error)}.`);
    });
  addEventListener("hashchange", () => void openLink(playground));
  addEventListener("keydown", (event) => {
    if (event.key === "." && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      document.querySelector<HTMLElement>("#fixes:not([hidden]) button")?.focus();
    }
  });
}

async function main(): Promise<void> {
  // Not `compileStreaming`, which fails on hosts that do not know the type of a `.wasm` file.
  const playground = new Playground(await WebAssembly.compile(await (await fetch("core.wasm")).arrayBuffer()));
  connectControls(playground);
  tell("");
  if (!(await openLink(playground))) {
    const [draft, first] = [stored(), examples.find(({ name }) => name === "blur.affine")];
    playground.load(draft ?? first?.draft ?? { mode: "affine", text: "", after: "" }, draft ? 0 : first?.cursor);
  }
}

main().catch((error: unknown) => {
  tell(`The playground could not start: ${String(error)}`);
});
