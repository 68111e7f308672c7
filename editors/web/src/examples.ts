import type { Draft } from "./draft";

/** The repository's `examples/`, by file name. The build puts them in. */
declare const EXAMPLE_FILES: Record<string, string>;

export interface Example {
  name: string;
  title: string;
  draft: Draft;
  /** A place about which there is something to show. */
  cursor: number;
}

const groups = { affine: "Layouts", halide: "Halide schedules", mlir: "MLIR" };

function fromFile([name, text]: [string, string]): Example & { group: string } {
  const mode = name.endsWith(".mlir") ? "mlir" : "affine";
  const summary = /^\/\/ (.*?)(?:[.:?] |[.:?]?$)/m.exec(text)?.[1] ?? "";
  const group = groups[mode === "affine" && /^output /m.test(text) ? "halide" : mode];
  const worthSeeing = mode === "mlir" ? /%\w+ = affine\.apply/ : /\w+\.(?:tile|split)\(|^#\w+ = .*\.on\(/m;
  const cursor = text.search(worthSeeing) + 1;
  return { name, group, title: /^(?:Run|Try) |^$/.test(summary) ? name : `${name}: ${summary}`, draft: { mode, text, after: "" }, cursor };
}

function stencil(outer: string, inner: string): string {
  return `func.func @smooth(%a: memref<8x8xf32>) {
  affine.for ${outer} {
    affine.for ${inner} {
      %up = affine.load %a[%i - 1, %j + 1] : memref<8x8xf32>
      %here = affine.load %a[%i, %j] : memref<8x8xf32>
      %sum = arith.addf %up, %here : f32
      affine.store %sum, %a[%i, %j] : memref<8x8xf32>
    }
  }
  return
}
`;
}

const [rows, columns] = ["%i = 1 to 8", "%j = 0 to 7"];
const interchange = {
  name: "interchange",
  group: groups.mlir,
  title: "Before and after: may these two loops change places?",
  draft: { mode: "diff", text: stencil(rows, columns), after: stencil(columns, rows) } satisfies Draft,
  cursor: 0,
};

export const examples = [...Object.entries(EXAMPLE_FILES).map(fromFile), interchange];
export const groupNames = Object.values(groups);
