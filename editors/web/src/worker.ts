/** Runs the core, away from the page's thread. */
import init, { Source } from "../target/bindings/core.js";
import type { FromWorker, Request, ToWorker } from "./protocol";

const sources = new Map<string, Source>();
let ready: Promise<unknown> = Promise.resolve();

function answer({ editor, language, text, question, parameters }: Request): string {
  const key = `${editor}.${language}`;
  const source = sources.get(key) ?? new Source(language, text);
  sources.set(key, source);
  source.update(text);
  return (source[question] as (...parameters: unknown[]) => string)(...parameters);
}

addEventListener("message", ({ data }: MessageEvent<ToWorker>) => {
  if (data instanceof WebAssembly.Module) {
    ready = init({ module_or_path: data });
    return;
  }
  void ready
    .then((): FromWorker => ({ answer: answer(data) }))
    .catch((error: unknown): FromWorker => ({ crash: String(error) }))
    .then((message) => {
      postMessage(message);
    });
});
