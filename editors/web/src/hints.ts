/** Values beside the line. */
import { type Range, StateEffect, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, WidgetType } from "@codemirror/view";

import { element } from "./dom";
import type { Hint } from "./protocol";

class Label extends WidgetType {
  constructor(private readonly text: string) {
    super();
  }

  override eq(other: Label): boolean {
    return other.text === this.text;
  }

  toDOM(): HTMLElement {
    return element("span", "inlay", this.text);
  }
}

export const setHints = StateEffect.define<Hint[]>();

export const hints = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update(shown, { changes, effects }) {
    const fresh = effects.find((effect) => effect.is(setHints))?.value;
    const widget = ({ at, label }: Hint): Range<Decoration> =>
      Decoration.widget({ widget: new Label(label), side: 1 }).range(at);
    return fresh ? Decoration.set(fresh.map(widget), true) : shown.map(changes);
  },
  provide: (field) => EditorView.decorations.from(field),
});
