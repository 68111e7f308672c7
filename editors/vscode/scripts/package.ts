/** Makes a .vsix for this platform: `npm run package [-- --server PROGRAM] [--out FILE]`. */
import { execFileSync } from "node:child_process";
import { cpSync, rmSync } from "node:fs";
import * as path from "node:path";
import { parseArgs } from "node:util";

import { createVSIX } from "@vscode/vsce";
import { build } from "esbuild";

const extension = path.resolve(__dirname, "..");
const repository = path.resolve(extension, "../..");
const dist = path.join(extension, "dist");

function buildServer(): string {
  const messages = execFileSync(
    "cargo",
    ["build", "--profile", "packaged", "--locked", "--message-format=json-render-diagnostics"],
    { cwd: repository, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"], maxBuffer: Infinity },
  );
  for (const line of messages.trim().split("\n")) {
    const { executable } = JSON.parse(line) as { executable?: string | null };
    if (executable) {
      return executable;
    }
  }
  throw new Error("cargo built no program");
}

async function main(): Promise<void> {
  const { values } = parseArgs({ options: { server: { type: "string" }, out: { type: "string" } } });
  // npm runs scripts in the package's folder, and keeps the caller's in INIT_CWD.
  const fromCaller = (file: string): string => path.resolve(process.env.INIT_CWD ?? "", file);
  const server = values.server ? fromCaller(values.server) : buildServer();

  rmSync(dist, { recursive: true, force: true });
  cpSync(server, path.join(dist, process.platform === "win32" ? "affine-ls.exe" : "affine-ls"), { dereference: true });
  cpSync(path.join(repository, "syntaxes"), path.join(dist, "syntaxes"), {
    recursive: true,
    filter: (source) => path.basename(source) !== "tests",
  });
  await build({
    entryPoints: [path.join(extension, "src/extension.ts")],
    outfile: path.join(dist, "extension.js"),
    bundle: true,
    minify: true,
    platform: "node",
    external: ["vscode"],
  });
  await createVSIX({
    cwd: extension,
    packagePath: values.out ? fromCaller(values.out) : path.join(extension, "affine-ls.vsix"),
    target: `${process.platform}-${process.arch}`,
    dependencies: false,
    allowMissingRepository: true,
    skipLicense: true,
  });
}

void main();
