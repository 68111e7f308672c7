/** Making parts of the page. Users' text only ever becomes a text node. */
import MarkdownIt from "markdown-it";

export function byId<T extends HTMLElement>(id: string, type: new () => T): T {
  const found = document.getElementById(id);
  if (!(found instanceof type)) {
    throw new Error(`the page has no #${id}`);
  }
  return found;
}

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className: string,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

export function button(className: string, onClick: () => void, ...children: (Node | string)[]): HTMLButtonElement {
  return Object.assign(element("button", className, ...children), { onclick: onClick });
}

/** A message, with what stands between backticks as code. */
export function prose(message: string): (Node | string)[] {
  return message.split("`").map((part, index) => (index % 2 ? element("code", "", part) : part));
}

// A hover quotes comments, which may come from a stranger's link: no HTML, no link and no image.
const markdownIt = new MarkdownIt({ html: false }).disable(["link", "image", "autolink", "reference"]);

export function markdown(text: string): HTMLElement {
  return Object.assign(element("div", "markdown"), { innerHTML: markdownIt.render(text) });
}
