/** Colours, comments and words. One set of rules does for both languages. */
import { StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import type { Extension } from "@codemirror/state";
import { classHighlighter } from "@lezer/highlight";

const rules: [RegExp, string | null][] = [
  [/^\/\/.*/, "comment"],
  [/^"(?:[^"\\]|\\.)*"?/, "string"],
  [/^[#@^][\w$]+/, "labelName"],
  [/^%[\w$]+/, "variableName"],
  [/^(?:affine_map|affine_set|memref|tensor|vector)(?=<)|^(?:index|[su]?i\d+|b?f\d+)\b/, "typeName"],
  [/^(?:show|assert|assume|param|input|output|rdom|schedule|module|return|floordiv|ceildiv|mod|to|step)\b/, "keyword"],
  [/^(?:affine|arith|func|linalg|math|memref|scf|tensor|vector)\.[\w.]+/, "keyword"],
  [/^\.\./, null],
  [/^\.[A-Za-z_]\w*/, "propertyName"],
  [/^\d+(?:\.\d+(?:e[-+]?\d+)?)?/, "number"],
  [/^\w+|^./, null],
];

const language = StreamLanguage.define({
  startState: () => ({ isInComment: false }),
  token(stream, state) {
    if (state.isInComment || stream.match("/*")) {
      state.isInComment = !stream.match(/^.*?\*\//);
      if (state.isInComment) {
        stream.skipToEnd();
      }
      return "comment";
    }
    const rule = rules.find(([pattern]) => stream.match(pattern));
    if (!rule) {
      stream.next();
    }
    return rule?.[1] ?? null;
  },
  languageData: { commentTokens: { line: "//" }, closeBrackets: { brackets: ["(", "[", "{", '"'] } },
});

export const syntax: Extension = [language, syntaxHighlighting(classHighlighter)];
