/** What the page asks of its workers, and what `core/lib.rs` answers. Offsets count UTF-16 units. */

export type Language = "affine" | "mlir";

export interface Placed {
  from: number;
  to: number;
}

export interface Edit extends Placed {
  insert: string;
}

export interface Fix {
  title: string;
  edits: Edit[];
}

export interface Finding extends Placed {
  severity: "error" | "warning" | "information" | "hint";
  code: string;
  message: string;
  fixes: Fix[];
}

export interface Hint {
  at: number;
  label: string;
}

export interface Suggestion extends Placed {
  label: string;
  detail: string;
  markdown: string;
  snippet: string | null;
}

export interface View {
  title: string;
  /** Plain text, or SVG for a picture. */
  content: string;
}

/** One function, as `affine-ls diff --format json` gives it. */
export interface Comparison {
  function: string;
  verdict: string;
  message?: string;
  witness?: unknown;
}

/** The methods of `Source`, with their answers parsed. */
export interface Questions {
  diagnostics(withProofs: boolean): { findings: Finding[]; isComplete: boolean };
  hints(): Hint[];
  hover(at: number): (Placed & { markdown: string }) | null;
  completions(at: number): Suggestion[];
  refactorings(from: number, to: number): Fix[];
  view(kind: "nest" | "steps" | "picture", at: number): View | null;
  format(): Edit[];
  compare(after: string): Comparison[];
}

/** A request holds the whole text, so that a worker which has just been restarted can answer it. */
export interface Request {
  /** Which editor the text is from. A worker keeps the last version of each. */
  editor: string;
  language: Language;
  text: string;
  question: keyof Questions;
  parameters: unknown[];
}

/** A worker's first message is the compiled core. */
export type ToWorker = WebAssembly.Module | Request;
export type FromWorker = { answer: string } | { crash: string };
