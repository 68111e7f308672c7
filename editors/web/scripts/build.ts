/** Builds the page into `dist/`: `npm run build [-- --debug]`. */
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import * as path from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

import { build } from "esbuild";

const target = "wasm32-unknown-unknown";
const { values } = parseArgs({ options: { debug: { type: "boolean" } } });
process.chdir(fileURLToPath(new URL("..", import.meta.url)));

function cargo(...parameters: string[]): void {
  execFileSync("cargo", parameters, { stdio: "inherit", env: { ...process.env, CARGO_TARGET_DIR: "target" } });
}

/** Those that stand alone: the page has no other file to import. */
function exampleFiles(): Record<string, string> {
  const folder = "../../examples";
  const names = readdirSync(folder).filter((name) => /\.(affine|mlir)$/.test(name));
  const files = names.map((name) => [name, readFileSync(path.join(folder, name), "utf8")] as const);
  return Object.fromEntries(files.filter(([, text]) => !/^import /m.test(text)));
}

const libraries = execFileSync("rustc", ["--print", "target-libdir", "--target", target], { encoding: "utf8" });
if (!existsSync(libraries.trim())) {
  console.error(`Rust lacks the target ${target}. Run "rustup target add ${target}", or see docs/playground.md.`);
  process.exit(1);
}
cargo("build", "--package", "affine-ls-web", "--target", target, "--profile", values.debug ? "dev" : "release");
const module = `target/${target}/${values.debug ? "debug" : "release"}/affine_ls_web.wasm`;
cargo("run", "--package", "bindgen", "--", module, "target/bindings");

rmSync("dist", { recursive: true, force: true });
cpSync("target/bindings/core_bg.wasm", "dist/core.wasm");
await build({
  entryPoints: ["src/index.html", "src/main.ts", "src/style.css", "src/worker.ts"],
  outdir: "dist",
  bundle: true,
  minify: true,
  format: "esm",
  loader: { ".html": "copy" },
  define: { EXAMPLE_FILES: JSON.stringify(exampleFiles()) },
});
