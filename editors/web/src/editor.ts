import { acceptCompletion, autocompletion, type CompletionResult, snippet } from "@codemirror/autocomplete";
import { isolateHistory } from "@codemirror/commands";
import { lintGutter, setDiagnostics } from "@codemirror/lint";
import { Prec, type Text } from "@codemirror/state";
import { EditorView, hoverTooltip, keymap, type Tooltip } from "@codemirror/view";
import { basicSetup } from "codemirror";

import type { Analyst } from "./analyst";
import { element, markdown, prose } from "./dom";
import { hints, setHints } from "./hints";
import type { Edit, Finding, Language, Questions } from "./protocol";
import { syntax } from "./syntax";

/** Proofs have a worker of their own, so that they hold up no hover and no cheap diagnostic. */
export interface Analysts {
  quick: Analyst;
  prover: Analyst;
}

export interface EditorEvents {
  edited(): void;
  moved(): void;
  diagnosed(): void;
}

/** One text, with the features that appear inside it. */
export class Editor {
  readonly view: EditorView;
  language: Language = "affine";
  /** For the present text. They are `checking` until the proofs are in, and `failed` if a worker crashed on it. */
  findings: Finding[] = [];
  progress: "checking" | "done" | "failed" = "checking";

  constructor(
    private readonly parent: HTMLElement,
    private readonly analysts: Analysts,
    private readonly events: EditorEvents,
  ) {
    this.view = new EditorView({
      parent,
      extensions: [
        basicSetup,
        syntax,
        hints,
        lintGutter(),
        EditorView.lineWrapping,
        EditorView.contentAttributes.of({ "aria-label": parent.dataset.label ?? "" }),
        hoverTooltip((_, at) => this.hover(at)),
        autocompletion({ override: [({ pos, explicit }) => this.completions(pos, explicit)] }),
        Prec.high(keymap.of([{ key: "Tab", run: acceptCompletion }])),
        EditorView.updateListener.of(({ docChanged, selectionSet }) => {
          if (docChanged) {
            void this.check();
            events.edited();
          }
          if (docChanged || selectionSet) {
            events.moved();
          }
        }),
      ],
    });
  }

  get text(): string {
    return this.view.state.doc.toString();
  }

  /** Replaces the text, in one step that can be undone. */
  load(language: Language, text: string, cursor = 0): void {
    this.language = language;
    const insert = this.view.state.toText(text);
    const [changes, anchor] = [{ from: 0, to: this.view.state.doc.length, insert }, Math.min(cursor, insert.length)];
    // An edit straight after this must not be undone together with it.
    this.view.dispatch({ changes, selection: { anchor }, scrollIntoView: true, annotations: isolateHistory.of("full") });
    if (insert.length === 0) {
      void this.check();
    }
  }

  /** Edits that were made for another text are dropped. */
  apply(edits: Edit[], madeFor: Text): void {
    if (this.view.state.doc === madeFor) {
      this.view.dispatch({ changes: edits });
      this.view.focus();
    }
  }

  /** There is no answer if the text changes first, or `isWanted` turns false. */
  async ask<Name extends keyof Questions>(
    analyst: keyof Analysts,
    question: Name,
    parameters: Parameters<Questions[Name]>,
    isWanted = (): boolean => true,
  ): Promise<ReturnType<Questions[Name]> | undefined> {
    const { language, text, view } = this;
    const { doc } = view.state;
    const request = { editor: this.parent.id, language, text, question, parameters };
    const answer = await this.analysts[analyst].ask(request, () => view.state.doc === doc && isWanted());
    return answer === undefined ? undefined : (JSON.parse(answer) as ReturnType<Questions[Name]>);
  }

  private async check(): Promise<void> {
    const { doc } = this.view.state;
    [this.findings, this.progress] = [[], "checking"];
    const quick = await this.ask("quick", "diagnostics", [false]);
    if (this.view.state.doc !== doc) {
      return;
    }
    this.show(quick?.findings ?? [], quick?.isComplete ? "done" : "checking");
    if (!quick?.isComplete) {
      const full = await this.ask("prover", "diagnostics", [true]);
      if (this.view.state.doc !== doc) {
        return;
      }
      this.show(full?.findings ?? this.findings, full ? "done" : "failed");
    }
    const values = await this.ask("prover", "hints", []);
    if (this.view.state.doc === doc) {
      this.view.dispatch({ effects: setHints.of(values ?? []) });
    }
  }

  private show(findings: Finding[], progress: Editor["progress"]): void {
    [this.findings, this.progress] = [findings, progress];
    const { doc } = this.view.state;
    const marks = findings.map(({ from, to, severity, code, message, fixes }) => ({
      from,
      to,
      message,
      source: code,
      severity: severity === "information" ? ("info" as const) : severity,
      renderMessage: () => element("span", "", ...prose(message)),
      actions: fixes.map(({ title, edits }) => ({
        name: title.replaceAll("`", ""),
        apply: (): void => {
          this.apply(edits, doc);
        },
      })),
    }));
    this.view.dispatch(setDiagnostics(this.view.state, marks));
    this.events.diagnosed();
  }

  private async hover(at: number): Promise<Tooltip | null> {
    const hover = await this.ask("quick", "hover", [at]);
    return hover ? { pos: hover.from, end: hover.to, create: () => ({ dom: markdown(hover.markdown) }) } : null;
  }

  private async completions(at: number, isExplicit: boolean): Promise<CompletionResult | null> {
    if (!isExplicit && !/[\w.#%@:]/.test(this.view.state.sliceDoc(Math.max(0, at - 1), at))) {
      return null;
    }
    const all = (await this.ask("quick", "completions", [at])) ?? [];
    const options = all.map((one, rank) => ({
      label: one.label,
      detail: one.detail,
      sortText: String(rank).padStart(6, "0"),
      info: one.markdown ? () => markdown(one.markdown) : undefined,
      apply: one.snippet ? snippet(flattened(one.snippet)) : undefined,
    }));
    return all[0] ? { from: all[0].from, options } : null;
  }
}

/** CodeMirror knows neither `$2` nor a field in a field, so `${1:a} ${2:$1} $1` becomes `${1:a} ${2:a} ${1:a}`. */
function flattened(template: string): string {
  const defaults = new Map([...template.matchAll(/\$\{(\d):([^}]*)\}/g)].map(([, field, text]) => [field, text]));
  const plain = (text = ""): string => text.replace(/\$(\d)/g, (_, field: string) => defaults.get(field) ?? "");
  return template.replace(/\$\{(\d):[^}]*\}|\$(\d)/g, (_, first?: string, again?: string) => {
    const field = first ?? again ?? "";
    return `\${${field}:${plain(defaults.get(field))}}`;
  });
}
