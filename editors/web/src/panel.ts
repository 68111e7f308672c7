/** The panel beside the editors: findings, what there is to say about the cursor's place, and verdicts. */
import { button, byId, element, markdown, prose } from "./dom";
import type { Editor } from "./editor";
import type { Comparison, Finding, Fix, View } from "./protocol";

/** Fills a section, or hides it if there is nothing to show. */
function fill(id: string, children: Node[]): void {
  const section = byId(id, HTMLElement);
  section.hidden = children.length === 0;
  section.lastElementChild?.replaceChildren(...children);
}

export function showFindings(editors: Editor[]): void {
  const rows = editors.flatMap((editor, index) => {
    const side = editors.length > 1 ? (index ? "after, " : "before, ") : "";
    return editor.findings.map((finding) => findingRow(editor, finding, side));
  });
  const has = (progress: Editor["progress"]): boolean => editors.some((editor) => editor.progress === progress);
  const remark = has("failed") ? "The check did not finish." : has("checking") ? "Checking…" : rows.length ? "" : "No findings.";
  fill("findings", remark ? [...rows, element("p", "quiet", remark)] : rows);
  byId("findings", HTMLElement).ariaBusy = String(has("checking"));
}

function findingRow({ view }: Editor, { from, severity, code, message }: Finding, side: string): HTMLElement {
  const goThere = (): void => {
    view.dispatch({ selection: { anchor: Math.min(from, view.state.doc.length) }, scrollIntoView: true });
    view.focus();
  };
  const place = `${side}line ${String(view.state.doc.lineAt(from).number)}: ${severity} ${code}`;
  return button(`finding ${severity}`, goThere, element("small", "", place), element("span", "", ...prose(message)));
}

/** Everything about the place of the cursor. It is how a keyboard or a finger gets what a mouse gets by hovering. */
export async function showCursor(editor: Editor): Promise<void> {
  const { doc, selection } = editor.view.state;
  const { from, to, head } = selection.main;
  const isWanted = (): boolean => editor.view.state.selection.eq(selection);
  const [hover, nest, steps, picture, refactorings] = await Promise.all([
    editor.ask("quick", "hover", [head], isWanted),
    editor.ask("quick", "view", ["nest", head], isWanted),
    editor.ask("quick", "view", ["steps", head], isWanted),
    editor.ask("quick", "view", ["picture", head], isWanted),
    editor.ask("quick", "refactorings", [from, to], isWanted),
  ]);
  if (editor.view.state.doc !== doc || !isWanted()) {
    return;
  }
  const offered = editor.findings.filter((one) => one.from <= to && from <= one.to).flatMap(({ fixes }) => fixes);
  const fixes = [...offered, ...(refactorings ?? [])].filter(
    (fix, index, all) => all.findIndex(({ edits }) => JSON.stringify(edits) === JSON.stringify(fix.edits)) === index,
  );
  const fixButton = ({ title, edits }: Fix): HTMLElement => {
    const apply = (): void => {
      editor.apply(edits, doc);
    };
    return button("fix", apply, ...prose(title));
  };
  const listing = (view?: View | null): Node[] => (view?.content ? [element("pre", "", view.content)] : []);
  fill("fixes", fixes.map(fixButton));
  fill("picture", picture ? [image(picture)] : []);
  fill("nest", listing(nest));
  fill("steps", listing(steps));
  fill("meaning", [hover ? markdown(hover.markdown) : element("p", "quiet", "Put the cursor on a map, a func or a value.")]);
}

/** As an image, the SVG can neither run a script nor load anything. */
function image({ title, content }: View): HTMLImageElement {
  const src = `data:image/svg+xml,${encodeURIComponent(content)}`;
  return Object.assign(element("img", ""), { src, alt: `A picture of ${title}` });
}

export function showVerdicts(rows: Comparison[] | string): void {
  const row = ({ function: name, verdict, message, witness }: Comparison): HTMLElement =>
    element(
      "div",
      `verdict ${verdict}`,
      element("strong", "", `${name ? `@${name}: ` : ""}${verdict}`),
      element("p", "", ...prose(message ?? "")),
      witness ? element("pre", "", JSON.stringify(witness)) : "",
    );
  fill("verdicts", typeof rows === "string" ? [element("p", "quiet", rows)] : rows.map(row));
}
